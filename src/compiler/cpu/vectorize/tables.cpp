#include "compiler/cpu/vectorize/tables.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/cpu/vectorize/transpose.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kWordBytes = 4;

unsigned words_in_register(const Lanes& lanes) { return lanes.unit.register_bytes / kWordBytes; }

/// One register of indices, of which only the bits that tell the entries apart count.
Value* pick_words(Lanes& lanes, Value* words, unsigned entries, Value* indices) {
  IRBuilder<>& builder = lanes.builder;
  const unsigned length = words_in_register(lanes);
  const auto from = [&](unsigned first) {
    return builder.CreateIntrinsic(
        lanes.unit.permutes_freely ? Intrinsic::x86_avx512_permvar_si_512
                                   : Intrinsic::x86_avx2_permd,
        {permute(builder, words, length, [&](unsigned at) { return (first + at) % entries; }),
         indices});
  };
  Value* lower = from(0);
  if (entries <= length) return lower;
  Value* is_upper = builder.CreateIsNeg(builder.CreateShl(indices, 31 - Log2_32(length)));
  return builder.CreateSelect(is_upper, from(length), lower);
}

}  // namespace

std::optional<ShortTable> ShortTable::of(const Lanes& lanes, Value* pointer, Type* entry) {
  const DataLayout& layout = lanes.step().getDataLayout();
  const IndexedAddress address = IndexedAddress::of(pointer, layout);
  const bool can_permute =
      lanes.unit.register_bytes >= 32 && lanes.width % words_in_register(lanes) == 0;
  if (!can_permute || !address.index || entry->isVectorTy() || entry->isPointerTy() ||
      address.scale != layout.getTypeStoreSize(entry) || address.scale > kWordBytes ||
      !lanes.analysis.is_uniform(address.base)) {
    return std::nullopt;
  }
  const std::uint64_t entries = std::uint64_t{1}
                                << computeKnownBits(address.index, layout).countMaxActiveBits();
  if (entries > 2 * words_in_register(lanes)) return std::nullopt;
  return ShortTable{address, static_cast<unsigned>(entries)};
}

bool ShortTable::is_whole_constant() const {
  const auto* array = dyn_cast<GlobalVariable>(address.base);
  return array && address.offset >= 0 &&
         address.offset + entries * address.scale <=
             array->getDataLayout().getTypeAllocSize(array->getValueType());
}

Value* ShortTable::pick(Lanes& lanes, Value* all) const {
  IRBuilder<>& builder = lanes.builder;
  Type* bits = builder.getIntNTy(8 * address.scale);
  // An entry that no lane wants may be unset, and the index of an inactive lane may be poison.
  Value* words = builder.CreateZExt(
      builder.CreateBitCast(builder.CreateFreeze(all), FixedVectorType::get(bits, entries)),
      FixedVectorType::get(builder.getInt32Ty(), entries));
  Value* indices = builder.CreateFreeze(
      builder.CreateZExt(lanes.vector(address.index), lanes.vector_type(builder.getInt32Ty())));
  const unsigned length = words_in_register(lanes);
  Parts picked;
  for (unsigned first = 0; first < lanes.width; first += length) {
    picked.push_back(
        pick_words(lanes, words, entries,
                   builder.CreateShuffleVector(indices, createSequentialMask(first, length, 0))));
  }
  Value* whole = picked.size() == 1 ? picked.front() : concatenateVectors(builder, picked);
  return builder.CreateBitCast(builder.CreateTrunc(whole, lanes.vector_type(bits)),
                               lanes.vector_type(all->getType()->getScalarType()));
}

}  // namespace ingot::compiler
