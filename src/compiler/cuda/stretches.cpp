#include "compiler/cuda/stretches.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ingot::compiler {
using namespace llvm;

bool ends_stretch(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return instruction.isTerminator() || isa<PHINode, AllocaInst>(instruction) ||
         (call && (call->isConvergent() || call->mayHaveSideEffects()));
}

bool hoist(Value* value, Instruction& point, function_ref<bool(LoadInst&)> can_move) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || instruction->getParent() != point.getParent() ||
      instruction->comesBefore(&point)) {
    return true;
  }
  auto* load = dyn_cast<LoadInst>(instruction);
  const bool is_movable = load
                              ? load->hasMetadata(LLVMContext::MD_invariant_load) && can_move(*load)
                              : !instruction->mayReadOrWriteMemory() && !ends_stretch(*instruction);
  if (instruction == &point || !is_movable || !all_of(instruction->operands(), [&](Value* operand) {
        return hoist(operand, point, can_move);
      })) {
    return false;
  }
  instruction->moveBefore(point.getIterator());
  return true;
}

Instruction* with_trailing_code(Instruction* last, function_ref<bool(Instruction&)> stops) {
  constexpr unsigned kMostInstructions = 256;
  for (unsigned count = 0; count < kMostInstructions; ++count) {
    Instruction* next = last->getNextNode();
    if (ends_stretch(*next) || stops(*next)) break;
    last = next;
  }
  return last;
}

BranchInst* add_version(Instruction& first, Instruction& last, Value* condition,
                        ValueToValueMapTy& copies) {
  BasicBlock* head = first.getParent();
  BasicBlock* original = SplitBlock(head, &first);
  BasicBlock* tail = SplitBlock(original, last.getNextNode());
  BasicBlock* copy = CloneBasicBlock(original, copies, "", head->getParent());
  copy->moveAfter(head);
  remapInstructionsInBlocks({copy}, copies);
  BranchInst* branch = BranchInst::Create(copy, original, condition);
  ReplaceInstWithInst(head->getTerminator(), branch);

  for (Instruction& value : *original) {
    if (!value.isUsedOutsideOfBlock(original)) continue;
    PHINode* either = PHINode::Create(value.getType(), 2, "", tail->begin());
    value.replaceUsesOutsideBlock(either, original);
    either->addIncoming(&value, original);
    either->addIncoming(copies[&value], copy);
  }
  return branch;
}

}  // namespace ingot::compiler
