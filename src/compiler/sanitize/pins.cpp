#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/editing.hpp"
#include "compiler/sanitize/passes.hpp"
#include "compiler/sanitize/sanitize.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool copies_with_other_memory(const MemIntrinsic& call) {
  const auto* transfer = dyn_cast<MemTransferInst>(&call);
  const auto is_own = [](const Value* pointer) {
    const Value* object = getUnderlyingObject(pointer, /*MaxLookup=*/0);
    const auto* global = dyn_cast<GlobalVariable>(object);
    return global ? global->isConstant() : isa<AllocaInst>(object);
  };
  return transfer && !(is_own(transfer->getSource()) && is_own(transfer->getDest()));
}

/// Follows the uses that SROA follows, which are those at constant offsets.
bool could_hide_fault(Value& pointer, std::int64_t offset, std::uint64_t size) {
  return any_of(pointer.uses(), [&](Use& use) {
    auto* user = cast<Instruction>(use.getUser());
    if (auto* element = dyn_cast<GetElementPtrInst>(user)) {
      APInt further(64, offset);
      return element->accumulateConstantOffset(user->getDataLayout(), further) &&
             could_hide_fault(*element, further.getSExtValue(), size);
    }
    if (isa<PHINode, SelectInst>(user)) return !Extent{1}.fits(offset, size);
    const auto extent = extent_of(use);
    // Once what holds the address is in registers, the uses of that come into view.
    if (!extent) return isa<StoreInst>(user);
    const auto* call = dyn_cast<MemIntrinsic>(user);
    return !extent->fits(offset, size) || (call && copies_with_other_memory(*call));
  });
}

}  // namespace

std::size_t pin_locals(Function& function) {
  // To SROA, a local whose address becomes an integer has escaped.
  for (PtrToIntInst* pin : collect<PtrToIntInst>(function)) {
    if (pin->use_empty()) pin->eraseFromParent();
  }
  std::size_t pinned = 0;
  for (AllocaInst* local : collect<AllocaInst>(function)) {
    if (!could_hide_fault(*local, 0, size_of(*local))) continue;
    IRBuilder<> builder(local->getParent()->getTerminator());
    builder.CreatePtrToInt(local, builder.getInt64Ty());
    ++pinned;
  }
  return pinned;
}

}  // namespace ingot::compiler
