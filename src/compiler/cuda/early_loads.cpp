#include "compiler/cuda/early_loads.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/NVPTXAddrSpace.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Whether a second copy gives the same value. Fast math may round two copies differently.
bool is_repeatable(const Instruction& instruction) {
  if (instruction.getType()->isFPOrFPVectorTy() && !isa<LoadInst>(instruction)) return false;
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    return load->isSimple() && (load->hasMetadata(LLVMContext::MD_invariant_load) ||
                                isa<Argument>(getUnderlyingObject(load->getPointerOperand(), 0)));
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  return !instruction.mayReadOrWriteMemory() && !instruction.mayHaveSideEffects() &&
         (!call || !call->isConvergent());
}

}  // namespace

EarlyLoads::EarlyLoads(Function& function, const Value& group) {
  known_.insert_range(make_pointer_range(function.getEntryBlock()));
  varying_.insert(&group);
  DenseSet<const BasicBlock*> have_effects;
  const ReversePostOrderTraversal order(&function);
  for (BasicBlock* block : drop_begin(order)) {
    if (!all_of(predecessors(block),
                [&](const BasicBlock* from) { return known_.contains(from->getTerminator()); })) {
      continue;
    }
    blocks_.insert(block);
    bool follows_effect = any_of(
        predecessors(block), [&](const BasicBlock* from) { return have_effects.contains(from); });
    for (Instruction& instruction : *block) {
      visit(instruction, follows_effect);
      follows_effect |= instruction.mayHaveSideEffects() && !isa<AssumeInst>(instruction);
    }
    if (follows_effect) have_effects.insert(block);
  }
  copy_if(loaded_, std::back_inserter(results_), [&](Instruction* value) {
    return !all_of(value->users(),
                   [&](User* user) { return loaded_.contains(cast<Instruction>(user)); });
  });
}

bool EarlyLoads::is_known(const Value* value) const {
  return !isa<Instruction>(value) || known_.contains(value);
}

void EarlyLoads::visit(Instruction& instruction, bool follows_effect) {
  const auto operands = instruction.operand_values();
  if (!all_of(operands, [&](const Value* operand) { return is_known(operand); })) {
    if (isa<PHINode>(instruction) && all_of(operands, [&](Value* operand) {
          return is_known(operand) || loaded_.contains(cast<Instruction>(operand));
        })) {
      loaded_.insert(&instruction);
    }
    return;
  }
  const bool varies = isa<PHINode>(instruction) ||
                      any_of(operands, [&](Value* operand) { return varying_.contains(operand); });
  if (varies) varying_.insert(&instruction);
  const auto* load = dyn_cast<LoadInst>(&instruction);
  if (varies && load && load->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_GLOBAL) {
    // Threadgroups have no order, so only this thread's own stores and barriers hold a load back.
    if (is_repeatable(*load) || (load->isSimple() && !follows_effect)) loaded_.insert(&instruction);
  } else if (is_repeatable(instruction)) {
    known_.insert(&instruction);
  }
}

SmallVector<AllocaInst*> EarlyLoads::emit(IRBuilderBase& builder, ValueToValueMapTy& copies) const {
  Function& function = *builder.GetInsertBlock()->getParent();
  const auto create_block = [&] { return BasicBlock::Create(builder.getContext(), "", &function); };
  BasicBlock* end = create_block();
  for (BasicBlock* block : blocks_) copies[block] = create_block();
  builder.CreateBr(cast<BasicBlock>(copies[blocks_.front()]));

  for (BasicBlock* block : blocks_) {
    builder.SetInsertPoint(cast<BasicBlock>(copies[block]));
    for (BasicBlock* next : successors(block)) copies.insert({next, end});
    for (Instruction& instruction : *block) {
      const bool is_wanted = known_.contains(&instruction) || loaded_.contains(&instruction);
      if (instruction.isTerminator() && (!is_wanted || succ_empty(block))) {
        builder.CreateBr(end);
      } else if (is_wanted) {
        Instruction* copy = builder.Insert(instruction.clone());
        copies[&instruction] = copy;
        RemapInstruction(copy, copies, RF_IgnoreMissingLocals | RF_NoModuleLevelChanges);
      }
    }
  }

  SmallVector<AllocaInst*> variables;
  for (Instruction* result : results_) {
    builder.SetInsertPointPastAllocas(&function);
    variables.push_back(builder.CreateAlloca(result->getType()));
    builder.SetInsertPoint(cast<Instruction>(copies[result])->getParent()->getTerminator());
    builder.CreateStore(copies[result], variables.back());
  }
  builder.SetInsertPoint(end);
  return variables;
}

}  // namespace ingot::compiler
