#include "compiler/passes/early_exits.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/ir/calls.hpp"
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

/// The blocks that call such a primitive, by themselves or through other functions.
SmallVector<BasicBlock*> blocks_calling(Function& function, function_ref<bool(Primitive)> kind) {
  const auto is_one = [&](Instruction& instruction) {
    const auto primitive = called_primitive(&instruction);
    return primitive && kind(*primitive);
  };
  const FunctionSet callers = functions_reaching(*function.getParent(), is_one);
  SmallVector<BasicBlock*> blocks;
  for (BasicBlock& block : function) {
    if (any_of(block,
               [&](Instruction& at) { return is_one(at) || callers.contains(callee_of(&at)); })) {
      blocks.push_back(&block);
    }
  }
  return blocks;
}

/// Whether lanes from both sides come to one of those blocks.
bool meet_again(const BranchInst& branch, ArrayRef<BasicBlock*> meetings) {
  const DenseSet<BasicBlock*> after_first(from_range, depth_first(branch.getSuccessor(0)));
  return any_of(depth_first(branch.getSuccessor(1)), [&](BasicBlock* block) {
    return after_first.contains(block) && is_contained(meetings, block);
  });
}

}  // namespace

SmallVector<BasicBlock*> separate_early_exits(Function& function, const LaneAnalysis& analysis) {
  df_iterator_default_set<BasicBlock*> reaches_barrier;
  for (BasicBlock* waiting : blocks_calling(function, [](Primitive primitive) {
         return primitive == Primitive::threadgroup_barrier;
       })) {
    for ([[maybe_unused]] BasicBlock* block : inverse_depth_first_ext(waiting, reaches_barrier)) {
    }
  }
  const SmallVector<BasicBlock*> meetings = blocks_calling(function, [](Primitive primitive) {
    return is_cross_lane(primitive) && primitive != Primitive::order_lanes;
  });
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
          !reaches_barrier.contains(branch->getSuccessor(side)) && !meet_again(*branch, meetings)) {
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
