#include "compiler/cuda/realigned_loads.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/cuda/bank_model.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::uint64_t kChunkBytes = 16;
constexpr std::uint64_t kWordBytes = 4;
constexpr std::uint64_t kLongestBlock = 64;

/// Zero if there is a gap, or a load that is not part of one word of the block.
std::uint64_t block_bytes(const LoadsByOffset& loads) {
  std::uint64_t end = 0;
  for (const auto [offset, load] : loads) {
    const std::uint64_t place = offset - loads.begin()->first, bytes = accessed_bytes(*load);
    if (!load->hasMetadata(LLVMContext::MD_invariant_load) ||
        getLoadStoreAddressSpace(load) != NVPTXAS::ADDRESS_SPACE_GLOBAL || place > end ||
        place % kWordBytes + bytes > kWordBytes ||
        load->getType()->getPrimitiveSizeInBits() != 8 * bytes) {
      return 0;
    }
    end = std::max(end, place + bytes);
  }
  return end;
}

std::size_t count_chunks(const LoadsByOffset& loads) {
  const std::uint64_t alignment = getLoadStoreAlignment(loads.begin()->second).value();
  return divideCeil(block_bytes(loads) + kChunkBytes - std::min(alignment, kChunkBytes),
                    kChunkBytes);
}

}  // namespace

bool is_worth_realigning(const LoadsByOffset& loads, Align likely) {
  const std::uint64_t bytes = block_bytes(loads);
  if (bytes == 0 || bytes > kLongestBlock) return false;
  Instruction& lowest = *loads.begin()->second;
  const std::uint64_t width =
      std::min(std::max(likely, getLoadStoreAlignment(&lowest)).value(), kChunkBytes);
  const std::size_t merged = std::min<std::size_t>(loads.size(), divideCeil(bytes, width));
  if (merged <= count_chunks(loads)) return false;
  // It pays only where lanes lie far apart. Each word takes three instructions to shift.
  const LaneAddresses addresses = guess_addresses(lowest);
  return merged * count_turns(addresses, width) >=
         count_chunks(loads) * (count_turns(addresses, kChunkBytes) + 3 * kChunkBytes / kWordBytes);
}

void realign(const LoadsByOffset& loads) {
  const auto [earliest_offset, earliest] = *min_element(
      loads,
      [](const auto& one, const auto& other) { return one.second->comesBefore(other.second); });
  const std::int64_t start = loads.begin()->first;
  IRBuilder<> builder(earliest);
  Value* first =
      byte_offset(builder, getLoadStorePointerOperand(earliest), start - earliest_offset);
  const auto chunk_around = [&](std::uint64_t place) {
    return builder.CreateIntrinsic(first->getType(), Intrinsic::ptrmask,
                                   {byte_offset(builder, first, static_cast<std::int64_t>(place)),
                                    builder.getInt64(-kChunkBytes)});
  };

  // In a lane whose block ends early, the last chunk repeats the one before.
  SmallVector<Value*> words;
  const std::size_t chunks = count_chunks(loads);
  Value* first_chunk = chunk_around(0);
  for (const std::size_t chunk : seq(chunks)) {
    Value* address =
        chunk + 1 == chunks
            ? chunk_around(block_bytes(loads) - 1)
            : byte_offset(builder, first_chunk, static_cast<std::int64_t>(chunk * kChunkBytes));
    LoadInst* load = builder.CreateAlignedLoad(
        FixedVectorType::get(builder.getInt32Ty(), kChunkBytes / kWordBytes), address,
        Align(kChunkBytes));
    load->copyMetadata(*earliest, {LLVMContext::MD_invariant_load});
    for (const std::uint64_t word : seq(kChunkBytes / kWordBytes)) {
      words.push_back(builder.CreateFreeze(builder.CreateExtractElement(load, word)));
    }
  }

  Value* low_bits = builder.CreatePtrToInt(first, builder.getInt32Ty());
  for (const std::size_t shift : {2, 1}) {
    Value* shifts = builder.CreateIsNotNull(builder.CreateAnd(low_bits, shift * kWordBytes));
    for (const std::size_t word : seq(words.size() - shift)) {
      words[word] = builder.CreateSelect(shifts, words[word + shift], words[word]);
    }
  }
  // Each digit names a byte of two words.
  Value* bytes = builder.CreateAdd(
      builder.CreateMul(builder.CreateAnd(low_bits, kWordBytes - 1), builder.getInt32(0x1111)),
      builder.getInt32(0x3210));
  words.push_back(builder.getInt32(0));
  for (const std::size_t word : seq(words.size() - 1)) {
    words[word] =
        builder.CreateIntrinsic(Intrinsic::nvvm_prmt, {words[word], words[word + 1], bytes});
  }
  for (const auto [offset, load] : loads) {
    const std::uint64_t place = offset - start;
    Value* bits = builder.CreateLShr(words[place / kWordBytes], 8 * (place % kWordBytes));
    bits = builder.CreateTrunc(bits, builder.getIntNTy(8 * accessed_bytes(*load)));
    load->replaceAllUsesWith(builder.CreateBitCast(bits, load->getType()));
  }
  for (Instruction* load : make_second_range(loads)) load->eraseFromParent();
}

}  // namespace ingot::compiler
