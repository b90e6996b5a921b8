#include "compiler/cpu/conversions.hpp"

#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// The floats are held for longer than before, so they must not take too many registers.
constexpr unsigned kMostConverted = 64;

bool is_few_halves(const Type* type) {
  const auto* vector = dyn_cast<FixedVectorType>(type);
  return vector && vector->getElementType()->isHalfTy() &&
         vector->getNumElements() <= kMostConverted;
}

void widen_at_loads(FPExtInst& widening) {
  auto* join = dyn_cast<PHINode>(widening.getOperand(0));
  const auto is_own_load = [&](const Use& incoming) {
    const auto* load = dyn_cast<LoadInst>(incoming);
    return load && load->hasOneUse() && load->getParent() == join->getIncomingBlock(incoming);
  };
  if (!join || !join->hasOneUse() || !all_of(join->incoming_values(), is_own_load)) return;
  PHINode* widened =
      PHINode::Create(widening.getType(), join->getNumIncomingValues(), "", join->getIterator());
  for (const Use& incoming : join->incoming_values()) {
    Instruction* copy = widening.clone();
    copy->setOperand(0, incoming);
    copy->insertAfter(cast<Instruction>(incoming)->getIterator());
    widened->addIncoming(copy, copy->getParent());
  }
  replace(widening, widened);
  join->eraseFromParent();
}

void narrow_at_stores(FPTruncInst& narrowing) {
  // Each store has to be in a branch of its own, or the work would be repeated.
  const auto is_guarded_store = [&](const User* user) {
    const auto* store = dyn_cast<StoreInst>(user);
    return store && store->getParent()->getSinglePredecessor() == narrowing.getParent();
  };
  if (!all_of(narrowing.users(), is_guarded_store)) return;
  for (Use& stored : make_early_inc_range(narrowing.uses())) {
    Instruction* copy = narrowing.clone();
    copy->insertBefore(cast<Instruction>(stored.getUser())->getIterator());
    stored.set(copy);
  }
  narrowing.eraseFromParent();
}

}  // namespace

void convert_at_accesses(Function& function) {
  for (FPExtInst* widening : collect<FPExtInst>(function)) {
    if (is_few_halves(widening->getSrcTy())) widen_at_loads(*widening);
  }
  for (FPTruncInst* narrowing : collect<FPTruncInst>(function)) {
    if (is_few_halves(narrowing->getDestTy())) narrow_at_stores(*narrowing);
  }
}

}  // namespace ingot::compiler
