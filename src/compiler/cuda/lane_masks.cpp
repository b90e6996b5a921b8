#include "compiler/cuda/lane_masks.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/early_exits.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;
namespace {

using Node = ControlTree::Node;

constexpr StringLiteral kLanes = "ingot.lanes";
constexpr StringLiteral kBarriers = "ingot.barriers";
constexpr StringLiteral kUsesWarps = "ingot.uses-warps";

void attach_mask(CallInst& call, Value* mask) {
  CallBase* masked =
      CallBase::Create(&call, OperandBundleDef(kLanes.str(), mask), call.getIterator());
  replace(call, masked);
  set_fact(*masked->getModule(), kUsesWarps, 1);
}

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
  Value* threads = create_thread_count(builder);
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

bool has_divergent_barrier(Function& function, const LaneAnalysis& analysis) {
  return any_of(primitive_calls(function), [&](const auto& call) {
    return call.second == Primitive::threadgroup_barrier &&
           !analysis.has_all_lanes(analysis.tree().node(call.first->getParent()));
  });
}

/// Lanes meet again on their way to the function's end, so a loop needs a way there, even if it is
/// never taken. It has none if it never ends, or if its lanes all end in place.
void open_endless_loops(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  for (const Loop* loop : loops) {
    if (!loop->hasNoExitBlocks()) continue;
    BasicBlock* latch = loop->getLoopLatch();
    IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function));
    BasicBlock* exit = builder.CreateRetVoid()->getParent();
    BasicBlock* test = BasicBlock::Create(function.getContext(), "", &function);
    builder.SetInsertPoint(test);
    builder.CreateCondBr(builder.CreateIsNull(create_thread_count(builder)), exit,
                         loop->getHeader());
    latch->getTerminator()->replaceSuccessorWith(loop->getHeader(), test);
    loop->getHeader()->replacePhiUsesWith(latch, test);
  }
}

LaneAnalysis analyse(Function& function, const protocol::LaunchShape& shape,
                     const Optimizer& optimizer) {
  canonicalize_control_flow(function, optimizer);
  return analyse_warp(function, shape);
}

bool try_derive(Function& function, const protocol::LaunchShape& shape,
                const LaneAnalysis& analysis, bool lanes_end_early) {
  Barriers barriers = lanes_end_early ? Barriers::unaligned : Barriers::aligned;
  if (has_divergent_barrier(function, analysis)) barriers = Barriers::counting_warps;
  set_fact(*function.getParent(), kBarriers, static_cast<std::uint32_t>(barriers));
  SmallVector<std::pair<CallInst*, const Node*>> calls;
  for (const auto& [call, primitive] : primitive_calls(function)) {
    if (is_cross_lane(primitive) ||
        (primitive == Primitive::threadgroup_barrier && barriers == Barriers::counting_warps)) {
      calls.emplace_back(call, &analysis.tree().node(call->getParent()));
    }
  }
  MaskBuilder builder(analysis, existing_lanes(function, shape));
  if (!all_of(calls, [&](const auto& call) { return builder.can_derive(*call.second); })) {
    return false;
  }
  for (const auto [call, node] : calls) {
    Value* mask = builder.mask_of(*node);
    // The mask still names lanes that have ended, and those do not vote.
    if (IRBuilder<> here(call); lanes_end_early) {
      mask = here.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, here.getTrue()});
    }
    attach_mask(*call, mask);
  }
  return true;
}

/// Lanes that return before a barrier end on the spot, and only on paper does their path go on with
/// the others'. So the barrier is not divergent, and they never wait at a later ballot for lanes
/// that wait for them. Returns whether there were any.
bool exit_in_place(Function& function, const LaneAnalysis& analysis) {
  const SmallVector<BasicBlock*> exits = separate_early_exits(function, analysis);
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

}  // namespace

LaneAnalysis analyse_warp(Function& function, const protocol::LaunchShape& shape) {
  return {function, kSimdWidth, geometry_shapes(shape)};
}

Barriers barriers_of(const Module& module) {
  return static_cast<Barriers>(fact(module, kBarriers));
}

bool uses_warps(const Module& module) { return fact(module, kUsesWarps); }

Value* lane_mask_of(const CallInst& call) {
  const auto bundle = call.getOperandBundle(kLanes);
  if (!bundle) internal_error("this pass has to follow derive-lane-masks");
  return bundle->Inputs.front();
}

void derive_lane_masks(Compilation& compilation) {
  Function& function = *compilation.kernel.function;
  const protocol::LaunchShape& shape = compilation.target.shape;
  const Optimizer& optimizer = compilation.optimizer;
  if (none_of(primitive_calls(function),
              [](const auto& call) { return call.second >= Primitive::threadgroup_barrier; })) {
    return;
  }
  const bool lanes_end_early = exit_in_place(function, analyse(function, shape, optimizer));
  canonicalize_control_flow(function, optimizer);
  open_endless_loops(function);
  const auto attempt = [&] {
    return try_derive(function, shape, analyse(function, shape, optimizer), lanes_end_early);
  };
  if (attempt()) return;
  // In structured control flow, every branch has one place where all its lanes meet.
  optimizer.run(*function.getParent(), "function(unify-loop-exits,structurizecfg)");
  if (attempt()) return;
  internal_error("cannot derive the active lanes of a SIMD-group function");
}

}  // namespace ingot::compiler
