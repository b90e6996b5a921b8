#include "compiler/cpu/prepare/repetition.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/cpu/lane_layout.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Atomic and volatile loads count, and so do barriers, since they may wait for a store.
bool may_change_buffers(const Instruction& instruction, const Value* argument_block) {
  const std::optional<Primitive> primitive = called_primitive(&instruction);
  if (primitive && is_cross_lane(*primitive)) return is_lane_barrier(*primitive);
  const auto* store = dyn_cast<StoreInst>(&instruction);
  if (!store || !store->isSimple())
    return callee_of(&instruction) || instruction.mayWriteToMemory();
  return !Origins().of(store->getOperand(1)).are_all([&](const Value* object) {
    return isa<Argument>(object) && object != argument_block;
  });
}

bool leads_into_bound_buffer(Value* pointer, const Value* argument_block) {
  return all_of(roots_of(pointer), [&](Value* root) {
    if (const std::optional<Bounds> bounds = bounds_in(root)) {
      return !bounds->is_guess &&
             leads_into_bound_buffer(cast<CallInst>(root)->getArgOperand(0), argument_block);
    }
    const auto* field = dyn_cast<LoadInst>(root);
    return (field ? getUnderlyingObject(field->getPointerOperand()) : root) == argument_block;
  });
}

}  // namespace

Repetition::Repetition(const LaneAnalysis& analysis, Function& thread)
    : analysis_(analysis), argument_block_(argument_of(thread, StepArgument::block)) {
  fixed_.insert(argument_block_);
  find_fixed();
  find_paces(thread);
  find_late_blocks();
}

bool Repetition::is_fixed(const Value* value) const {
  return isa<Constant>(value) || fixed_.contains(value) || analysis_.shape(value).lanes;
}

void Repetition::find_fixed() {
  for (const BasicBlock* block : analysis_.tree().blocks()) {
    for (const Instruction& instruction : *block) {
      const bool is_pure = isa<LoadInst>(instruction)
                               ? instruction.hasMetadata(LLVMContext::MD_invariant_load)
                               : is_function_of_operands(instruction);
      if (is_pure && all_of(instruction.operands(), [&](Value* each) { return is_fixed(each); })) {
        fixed_.insert(&instruction);
      }
    }
  }
}

void Repetition::find_paces(Function& thread) {
  constexpr unsigned kSimdGroupPace = 8;
  SmallVector<std::pair<const Value*, unsigned>> pending = {
      {argument_of(thread, StepArgument::first_index), kSimdGroupPace}};
  for (const unsigned axis : seq(3)) {
    pending.emplace_back(argument_of(thread, StepArgument::first_id, axis), kSimdGroupPace);
    for (const StepArgument position : {StepArgument::group_id, StepArgument::group_origin}) {
      pending.emplace_back(argument_of(thread, position, axis), kSimdGroupPace >> (axis + 1));
    }
  }
  while (!pending.empty()) {
    const auto [value, pace] = pending.pop_back_val();
    if (is_fixed(value) || (paces_[value] & pace) != 0) continue;
    paces_[value] |= pace;
    for (const User* user : value->users()) pending.emplace_back(user, pace);
  }
}

void Repetition::find_late_blocks() {
  SmallVector<const BasicBlock*> pending;
  copy_if(analysis_.tree().blocks(), std::back_inserter(pending), [&](const BasicBlock* block) {
    return any_of(*block, [&](const Instruction& instruction) {
      return may_change_buffers(instruction, argument_block_);
    });
  });
  while (!pending.empty()) {
    const BasicBlock* block = pending.pop_back_val();
    if (late_.insert(block).second) append_range(pending, successors(block));
  }
}

bool Repetition::reads_launch_input(const LoadInst& load) const {
  return load.isSimple() && leads_into_bound_buffer(load.getOperand(0), argument_block_) &&
         (load.hasMetadata(LLVMContext::MD_invariant_load) || !late_.contains(load.getParent()));
}

SmallVector<LoadInst*> Repetition::repeated_loads(BasicBlock& block) const {
  const Loop* loop = analysis_.tree().loops().getLoopFor(&block);
  if (!loop) return {};
  const auto pace_of = [&](const LoadInst& load) { return paces_.lookup(load.getOperand(0)); };
  unsigned fastest = 0;
  for (const BasicBlock* member : loop->blocks()) {
    for (const Instruction& instruction : *member) {
      if (may_change_buffers(instruction, argument_block_)) return {};
      const auto* load = dyn_cast<LoadInst>(&instruction);
      if (load && reads_launch_input(*load)) fastest = std::max(fastest, pace_of(*load));
    }
  }
  SmallVector<LoadInst*> loads;
  for (Instruction& instruction : block) {
    auto* load = dyn_cast<LoadInst>(&instruction);
    if (load && pace_of(*load) < fastest && !analysis_.is_uniform(load) &&
        reads_launch_input(*load)) {
      loads.push_back(load);
    }
  }
  return loads;
}

bool is_function_of_operands(const Instruction& instruction) {
  return !isa<PHINode, AllocaInst>(instruction) && !instruction.isTerminator() &&
         !instruction.mayReadOrWriteMemory() && !callee_of(&instruction);
}

}  // namespace ingot::compiler
