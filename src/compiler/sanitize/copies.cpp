#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kCopyWordBytes;
namespace {

void mark(Instruction& load, StringRef mark) {
  load.setMetadata(mark, MDNode::get(load.getContext(), {}));
}

bool is_word(Type* type) {
  const std::uint64_t bits = type->getPrimitiveSizeInBits().getFixedValue();
  return type->isPointerTy() ||
         (!type->isVectorTy() && bits >= 8 && bits <= 64 && isPowerOf2_64(bits));
}

/// Makes it an access to a new local, and a copy.
void stage(Instruction& access, Use& address) {
  const Extent extent = *extent_of(address);
  const Align alignment(extent.alignment);
  AllocaInst* local = IRBuilder<>(&access.getFunction()->getEntryBlock().front())
                          .CreateAlloca(getLoadStoreType(&access));
  local->setAlignment(std::max(local->getAlign(), alignment));
  IRBuilder<> builder(&access);
  if (isa<LoadInst>(access)) {
    builder.CreateMemCpy(local, alignment, address, alignment, extent.size);
  } else {
    builder.CreateMemCpy(address, alignment, local, alignment, extent.size)->moveAfter(&access);
  }
  address.set(local);
}

/// The side that needs no check goes word by word, which leaves SROA free to use its own types.
void copy_at_once(MemIntrinsic& call, std::uint64_t bytes, Variables& variables) {
  IRBuilder<> builder(&call);
  const std::uint64_t unit = MinAlign(bytes, kCopyWordBytes);
  const unsigned count = bytes / unit;
  Type* word = builder.getIntNTy(8 * unit);
  auto* type = FixedVectorType::get(word, count);
  const auto piece = [&](unsigned operand, unsigned index) {
    return std::pair(byte_offset(builder, call.getArgOperand(operand), index * unit),
                     commonAlignment(call.getParamAlign(operand).valueOrOne(), index * unit));
  };

  Value* words = PoisonValue::get(type);
  if (auto* fill = dyn_cast<MemSetInst>(&call)) {
    words = builder.CreateBitCast(builder.CreateVectorSplat(bytes, fill->getValue()), type);
  } else if (!variables.is_safe(call.getArgOperandUse(1))) {
    words = builder.CreateAlignedLoad(type, call.getArgOperand(1), piece(1, 0).second);
    mark(*cast<Instruction>(words), kWholeCopy);
  } else {
    for (const unsigned index : seq(count)) {
      const auto [address, alignment] = piece(1, index);
      words = builder.CreateInsertElement(
          words, builder.CreateAlignedLoad(word, address, alignment), index);
    }
  }
  if (!variables.is_safe(call.getArgOperandUse(0))) {
    builder.CreateAlignedStore(words, call.getArgOperand(0), piece(0, 0).second);
  } else {
    for (const unsigned index : seq(count)) {
      const auto [address, alignment] = piece(0, index);
      builder.CreateAlignedStore(builder.CreateExtractElement(words, index), address, alignment);
    }
  }
  call.eraseFromParent();
}

void copy_in_pieces(MemIntrinsic& call) {
  Function& function = *call.getFunction();
  const DebugLoc location = call.getDebugLoc();
  const DenseSet<Instruction*> before(from_range, collect(function));
  // While it lives, no new instruction can have its address.
  Instruction* expanded = call.clone();
  expanded->insertBefore(call.getIterator());
  expand_memory_intrinsic(*cast<MemIntrinsic>(expanded));
  for (Instruction* added : collect(function)) {
    if (before.contains(added)) continue;
    added->setDebugLoc(location);
    if (isa<LoadInst, StoreInst>(added)) mark(*added, kPieceOfCopy);
  }
  call.eraseFromParent();
}

}  // namespace

void unify_copies(Function& function, Variables& variables) {
  for (Instruction* access : collect(function)) {
    if (isa<LoadInst, StoreInst>(access) && !is_word(getLoadStoreType(access)) &&
        !variables.is_safe(*address_of(*access))) {
      stage(*access, *address_of(*access));
    }
  }
  for (MemIntrinsic* call : collect<MemIntrinsic>(function)) {
    const auto is_safe = [&](const Use& use) { return !extent_of(use) || variables.is_safe(use); };
    if (all_of(call->args(), is_safe)) continue;
    const std::uint64_t bytes = extent_of(call->getArgOperandUse(0))->size;
    if (bytes != 0 && bytes <= protocol::kMaxAccessBytes) {
      copy_at_once(*call, bytes, variables);
    } else {
      copy_in_pieces(*call);
    }
  }
}

void note_used_words(Function& function, Sites& sites) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive != Primitive::checked_access) continue;
    std::optional<std::uint32_t>& used = sites.site_of(*call).used_words;
    if (!used) continue;
    const unsigned unit = call->getType()->getScalarSizeInBits() / 8;
    for (const User* user : call->users()) {
      const auto* word = dyn_cast<ExtractElementInst>(user);
      const auto* index = word ? dyn_cast<ConstantInt>(word->getIndexOperand()) : nullptr;
      const auto only_moves = [](const User* next) {
        return isa<InsertElementInst, StoreInst, PHINode, SelectInst>(next);
      };
      if (index && !all_of(word->users(), only_moves)) {
        *used |= 1U << (index->getZExtValue() * unit / kCopyWordBytes);
      }
    }
  }
}

}  // namespace ingot::compiler
