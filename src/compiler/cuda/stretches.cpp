#include "compiler/cuda/stretches.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

/// Moves up the later instructions that pack short values into words. Otherwise versions would hand
/// each over in a register of its own. Returns the new last instruction.
Instruction* with_packing(Instruction* last) {
  BasicBlock& block = *last->getParent();
  SmallPtrSet<const Value*, 32> pieces;
  const auto packs = [&](const Instruction& instruction) {
    return (isa<InsertElementInst, BitCastInst, ZExtInst, FreezeInst>(instruction) ||
            is_contained({Instruction::Shl, Instruction::Or}, instruction.getOpcode())) &&
           any_of(instruction.operand_values(), [&](const Value* x) { return pieces.contains(x); });
  };
  const auto is_ready = [&](const Value* operand) {
    const auto* defined = dyn_cast<Instruction>(operand);
    return !defined || defined->getParent() != &block || !last->comesBefore(defined);
  };
  for (Instruction& instruction : make_early_inc_range(block)) {
    if (is_ready(&instruction)) {
      const bool is_short =
          isa<LoadInst>(instruction) && instruction.getType()->getScalarSizeInBits() == 16;
      if (is_short || packs(instruction)) pieces.insert(&instruction);
    } else if (packs(instruction) && all_of(instruction.operand_values(), is_ready)) {
      instruction.moveAfter(last);
      pieces.insert(last = &instruction);
    }
  }
  return last;
}

/// Moves to `tail` the arithmetic that only later code needs and that waits for no access, such as
/// a loop's counting. Both versions would otherwise do it, and then copy its results.
void sink_unrelated(BasicBlock& block, BasicBlock& tail) {
  SmallPtrSet<const Value*, 32> related;
  for (const Instruction& instruction : block) {
    if (instruction.isTerminator() || instruction.mayReadOrWriteMemory() ||
        ends_stretch(instruction) ||
        any_of(instruction.operand_values(), [&](const Value* x) { return related.contains(x); })) {
      related.insert(&instruction);
    }
  }
  for (Instruction& instruction : make_early_inc_range(reverse(block))) {
    if (!related.contains(&instruction) && !instruction.isUsedInBasicBlock(&block)) {
      instruction.moveBefore(tail.begin());
    }
  }
}

}  // namespace

bool ends_stretch(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return instruction.isTerminator() || isa<PHINode, AllocaInst>(instruction) ||
         (call && (call->isConvergent() || call->mayHaveSideEffects()));
}

bool is_warp_wide(const BasicBlock& block) {
  bool multiplies = false, has_partial_masks = false;
  for (const Instruction& instruction : block) {
    const auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (!call) continue;
    const StringRef name = call->getCalledFunction()->getName();
    if (name.starts_with("llvm.nvvm.ldmatrix.") ||
        (name.starts_with("llvm.nvvm.shfl.sync.") && match(call->getArgOperand(0), m_AllOnes()))) {
      return true;
    }
    multiplies |= name.starts_with("llvm.nvvm.mma.");
    has_partial_masks |= call->getIntrinsicID() == Intrinsic::nvvm_bar_warp_sync &&
                         !isa<Constant>(call->getArgOperand(0));
  }
  return multiplies && !has_partial_masks;
}

bool ends_warp_wide_stretch(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  const StringRef name = call ? call->getCalledOperand()->getName() : "";
  const bool is_for_warp = call && (call->isInlineAsm() || name.starts_with("llvm.")) &&
                           !name.starts_with("llvm.nvvm.barrier") && name != "llvm.nvvm.exit";
  return ends_stretch(instruction) && !is_for_warp;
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
  constexpr unsigned kMostInstructions = 512;
  for (unsigned count = 0; count < kMostInstructions; ++count) {
    Instruction* next = last->getNextNode();
    if (ends_stretch(*next) || stops(*next)) break;
    last = next;
  }
  return with_packing(last);
}

BranchInst* add_version(Instruction& first, Instruction& last, Value* condition,
                        ValueToValueMapTy& copies) {
  if (std::any_of(first.getIterator(), std::next(last.getIterator()), ends_stretch)) {
    IRBuilder<> builder(&first);
    condition =
        builder.CreateIntrinsic(Intrinsic::nvvm_vote_all_sync, {builder.getInt32(~0U), condition});
  }
  BasicBlock* head = first.getParent();
  BasicBlock* original = SplitBlock(head, &first);
  BasicBlock* tail = SplitBlock(original, last.getNextNode());
  sink_unrelated(*original, *tail);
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
