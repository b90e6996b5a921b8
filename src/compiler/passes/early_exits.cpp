#include "compiler/passes/early_exits.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kEarlyExit = "ingot.early_exit";

/// Sends the edge to its own copy of everything that follows it.
BasicBlock* give_own_copy(BranchInst& branch, unsigned side) {
  BasicBlock* from = branch.getParent();
  BasicBlock* target = branch.getSuccessor(side);
  Function* function = from->getParent();
  BasicBlock* head = BasicBlock::Create(from->getContext(), "", function);
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : to_vector(depth_first(target))) {
    copy_of[block] = copies.emplace_back(CloneBasicBlock(block, copy_of, "", function));
  }
  remapInstructionsInBlocks(copies, copy_of);
  copies.front()->replacePhiUsesWith(from, head);
  for (BasicBlock* copy : copies) {
    for (PHINode& phi : copy->phis()) {
      phi.removeIncomingValueIf([&](unsigned index) {
        const BasicBlock* source = phi.getIncomingBlock(index);
        return source != head && !is_contained(copies, source);
      });
    }
  }
  BranchInst::Create(copies.front(), head)
      ->setMetadata(kEarlyExit, MDNode::get(from->getContext(), {}));
  target->removePredecessor(from, /*KeepOneInputPHIs=*/true);
  branch.setSuccessor(side, head);
  return head;
}

/// Whether lanes from both sides come to the same SIMD-group function.
bool must_meet_again(const BranchInst& branch) {
  const DenseSet<BasicBlock*> after_first(from_range, depth_first(branch.getSuccessor(0)));
  return any_of(depth_first(branch.getSuccessor(1)), [&](BasicBlock* block) {
    return after_first.contains(block) && any_of(*block, [](const Instruction& instruction) {
             const auto primitive = called_primitive(&instruction);
             return primitive && is_cross_lane(*primitive);
           });
  });
}

}  // namespace

SmallVector<BasicBlock*> separate_early_exits(Function& function, const LaneAnalysis& analysis) {
  df_iterator_default_set<BasicBlock*> reaches_barrier;
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive != Primitive::threadgroup_barrier) continue;
    for ([[maybe_unused]] BasicBlock* block :
         inverse_depth_first_ext(call->getParent(), reaches_barrier)) {
    }
  }
  SmallVector<BasicBlock*> exits;
  for (BasicBlock* block : analysis.tree().blocks()) {
    auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    const ControlTree::Node& node = analysis.tree().node(block);
    if (!branch || branch->isUnconditional() ||
        (analysis.has_all_lanes(node) && !analysis.diverges(node))) {
      continue;
    }
    for (const unsigned side : {0, 1}) {
      if (reaches_barrier.contains(branch->getSuccessor(1 - side)) &&
          !reaches_barrier.contains(branch->getSuccessor(side)) && !must_meet_again(*branch)) {
        exits.push_back(give_own_copy(*branch, side));
      }
    }
  }
  return exits;
}

bool is_early_exit(const BasicBlock& block) {
  return block.getTerminator()->hasMetadata(kEarlyExit);
}

}  // namespace ingot::compiler
