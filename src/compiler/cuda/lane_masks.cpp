#include "compiler/cuda/lane_masks.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/failure.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/early_exits.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;
namespace {

using Node = ControlTree::Node;

LaneAnalysis::Sources geometry_shapes(const protocol::LaunchShape& shape) {
  return [shape](const Value& value) -> std::optional<LaneShape> {
    const auto primitive = called_primitive(&value);
    if (!primitive || !is_geometry(*primitive)) return std::nullopt;
    const bool along_x = axis_of(cast<CallInst>(value)) == 0;
    const auto consecutive = [](unsigned run, unsigned multiple) {
      return LaneShape::consecutive(kSimdWidth, run, Log2_32(multiple));
    };
    switch (*primitive) {
      case Primitive::thread_index: return consecutive(kSimdWidth, kSimdWidth);
      case Primitive::local_id:
        return along_x ? consecutive(shape.row_lanes, shape.row_lanes)
                       : LaneShape::uniform(shape.row_lanes);
      case Primitive::position:
        return along_x
                   ? consecutive(shape.row_lanes, std::min(shape.row_lanes, shape.width_alignment))
                   : LaneShape::uniform(shape.row_lanes);
      default: return LaneShape::uniform(kSimdWidth);
    }
  };
}

/// The lanes of this warp that have a thread.
Value* existing_lanes(Function& function, const protocol::LaunchShape& shape) {
  IRBuilder<> builder(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* all = builder.getInt32(~0U);
  if (shape.whole) return all;
  Value* threads = builder.getInt32(1);
  for (unsigned axis = 0; axis < 3; ++axis) {
    threads =
        builder.CreateMul(threads, create_geometry_call(builder, Primitive::group_size, axis));
  }
  Value* first =
      builder.CreateAnd(create_geometry_call(builder, Primitive::thread_index), ~(kSimdWidth - 1));
  Value* count = builder.CreateSub(threads, first);
  return builder.CreateSelect(builder.CreateICmpUGE(count, builder.getInt32(kSimdWidth)), all,
                              builder.CreateNot(builder.CreateShl(all, count)));
}

class MaskBuilder {
 public:
  MaskBuilder(const LaneAnalysis& analysis, Value* entry) : analysis_(analysis), entry_(entry) {}

  /// False where lanes that came different ways are partly together, as after `a || b`, or left a
  /// loop for different places. No ballot on one way counts the lanes on the other.
  bool can_derive(const Node& node) {
    if (!node.parent || !checked_.insert(&node).second) return true;
    if (analysis_.is_divergent_header(node)) {
      return can_derive(*node.parent) && can_derive(latch_of(node));
    }
    const bool one_edge = !node.parent->loop && node.block->getSinglePredecessor();
    return (!analysis_.is_partial(node) || one_edge) && can_derive(*node.parent);
  }

  Value* mask_of(const Node& node) {
    if (!node.parent) return entry_;
    if (Value* known = masks_.lookup(&node)) return known;
    if (analysis_.is_divergent_header(node)) {
      PHINode* phi = PHINode::Create(entry_->getType(), 2, "", node.block->begin());
      masks_[&node] = phi;
      phi->addIncoming(mask_of(*node.parent), node.level->getLoopPreheader());
      phi->addIncoming(edge_mask(latch_of(node), node.block), latch_of(node).block);
      return phi;
    }
    Value* mask =
        analysis_.is_partial(node) ? edge_mask(*node.parent, node.block) : mask_of(*node.parent);
    return masks_[&node] = mask;
  }

 private:
  [[nodiscard]] const Node& latch_of(const Node& header) const {
    return analysis_.tree().node(header.level->getLoopLatch());
  }

  Value* edge_mask(const Node& from, const BasicBlock* to) {
    Value* mask = mask_of(from);
    if (!analysis_.diverges(from)) return mask;
    auto* branch = cast<BranchInst>(from.block->getTerminator());
    IRBuilder<> builder(branch);
    Value*& ballot = ballots_[branch];
    if (!ballot) {
      branch->setCondition(builder.CreateFreeze(branch->getCondition()));
      ballot =
          builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, branch->getCondition()});
    }
    return branch->getSuccessor(0) == to ? ballot : builder.CreateXor(mask, ballot);
  }

  const LaneAnalysis& analysis_;
  Value* entry_;
  DenseSet<const Node*> checked_;
  DenseMap<const Node*, Value*> masks_;
  DenseMap<const BranchInst*, Value*> ballots_;
};

std::optional<LaneMasks> try_derive(Function& function, const protocol::LaunchShape& shape,
                                    const Optimizer& optimizer) {
  canonicalize_control_flow(function, optimizer);
  const LaneAnalysis analysis(function, kSimdWidth, geometry_shapes(shape));
  const auto calls = primitive_calls(function);
  MaskBuilder builder(analysis, existing_lanes(function, shape));
  for (const auto& [call, primitive] : calls) {
    if (is_cross_lane(primitive) && !builder.can_derive(analysis.tree().node(call->getParent()))) {
      return std::nullopt;
    }
  }
  LaneMasks masks;
  for (const auto& [call, primitive] : calls) {
    const Node& node = analysis.tree().node(call->getParent());
    if (is_cross_lane(primitive)) masks.of_call[call] = builder.mask_of(node);
    if (primitive == Primitive::threadgroup_barrier && !analysis.has_all_lanes(node)) {
      masks.divergent_barriers.insert(call);
    }
  }
  return masks;
}

/// Structured control flow would lead returning lanes on to later ballots, where they would wait
/// for lanes that are waiting for them at a barrier. So they end on the spot, and only on paper
/// does their path go on with the others'. Returns whether there were any.
bool exit_in_place(Function& function, const protocol::LaunchShape& shape) {
  const SmallVector<BasicBlock*> exits =
      separate_early_exits(function, LaneAnalysis(function, kSimdWidth, geometry_shapes(shape)));
  for (BasicBlock* head : exits) {
    Instruction* branch = head->getSinglePredecessor()->getTerminator();
    const unsigned staying = branch->getSuccessor(0) == head ? 1 : 0;
    BasicBlock* next = branch->getSuccessor(staying);
    IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
    BasicBlock* join = builder.CreateBr(next)->getParent();
    next->replacePhiUsesWith(branch->getParent(), join);
    branch->setSuccessor(staying, join);
    for (BasicBlock* block : to_vector(depth_first(head))) {
      if (!isa<ReturnInst>(block->getTerminator())) continue;
      block->getTerminator()->eraseFromParent();
      builder.SetInsertPoint(block);
      builder.CreateIntrinsic(Intrinsic::nvvm_exit, {});
      builder.CreateBr(join);
    }
  }
  return !exits.empty();
}

/// Masks that ignore `exit_in_place` still name the lanes that have ended. Those do not vote.
void drop_ended_lanes(Function& function, LaneMasks& masks) {
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (primitive == Primitive::threadgroup_barrier) masks.divergent_barriers.insert(call);
    if (!is_cross_lane(primitive)) continue;
    IRBuilder<> builder(call);
    Value*& mask = masks.of_call[call];
    mask = builder.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, builder.getTrue()});
  }
}

}  // namespace

LaneMasks derive_lane_masks(Function& function, const protocol::LaunchShape& shape,
                            const Optimizer& optimizer) {
  if (none_of(primitive_calls(function),
              [](const auto& call) { return call.second >= Primitive::threadgroup_barrier; })) {
    return LaneMasks();
  }
  if (auto masks = try_derive(function, shape, optimizer)) return std::move(*masks);
  // In structured control flow, every branch has one place where all its lanes meet.
  const bool lanes_end_early = exit_in_place(function, shape);
  canonicalize_control_flow(function, optimizer);
  optimizer.run(*function.getParent(), "function(unify-loop-exits,structurizecfg)");
  auto masks = try_derive(function, shape, optimizer);
  if (!masks) internal_error("cannot derive the active lanes of a SIMD-group function");
  if (lanes_end_early) drop_ended_lanes(function, *masks);
  return std::move(*masks);
}

}  // namespace ingot::compiler
