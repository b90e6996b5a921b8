#include "compiler/cuda/lane_masks.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "compiler/failure.hpp"
#include "compiler/ir/calls.hpp"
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

bool is_barrier_call(Instruction& instruction) {
  return called_primitive(&instruction) == Primitive::threadgroup_barrier;
}

/// A function with a barrier counts whether or not that turns out to need a mask.
FunctionSet find_cooperating(Module& module) {
  return functions_reaching(module, [](Instruction& instruction) {
    const auto primitive = called_primitive(&instruction);
    return is_barrier_call(instruction) || (primitive && is_cross_lane(*primitive));
  });
}

bool has_divergent_barrier(Function& function, const KernelLanes& lanes) {
  const LaneAnalysis analysis = lanes.analyse(function);
  return any_of(instructions(function), [&](Instruction& at) {
    return is_barrier_call(at) && !(lanes.has_all_lanes(function) &&
                                    analysis.has_all_lanes(analysis.tree().node(at.getParent())));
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
    Type* type = function.getReturnType();
    BasicBlock* exit =
        builder.CreateRet(type->isVoidTy() ? nullptr : Constant::getNullValue(type))->getParent();
    BasicBlock* test = BasicBlock::Create(function.getContext(), "", &function);
    builder.SetInsertPoint(test);
    builder.CreateCondBr(builder.CreateIsNull(create_thread_count(builder)), exit,
                         loop->getHeader());
    latch->getTerminator()->replaceSuccessorWith(loop->getHeader(), test);
    loop->getHeader()->replacePhiUsesWith(latch, test);
  }
}

/// LLVM 22 hoists a free instruction, such as a truncation, that feeds a phi, and can then give the
/// phi the wrong value on some paths. So each value that may come to feed one passes through a
/// call.
void structure(Function& function, const Optimizer& optimizer) {
  optimizer.run(function, "unify-loop-exits");
  SmallVector<CallInst*> covers;
  for (Instruction* value : collect(function)) {
    const auto leaves_block = [&](const Use& use) {
      const auto* user = cast<Instruction>(use.getUser());
      return isa<PHINode>(user) || user->isTerminator() || user->getParent() != value->getParent();
    };
    if (isa<PHINode, AllocaInst>(value) || none_of(value->uses(), leaves_block)) continue;
    IRBuilder<> builder(value->getNextNode());
    covers.push_back(
        builder.CreateCall(FunctionType::get(value->getType(), {value->getType()}, false),
                           PoisonValue::get(builder.getPtrTy()), {value}));
    value->replaceUsesWithIf(covers.back(), leaves_block);
  }
  optimizer.run(function, "structurizecfg");
  for (CallInst* cover : covers) replace(*cover, cover->getArgOperand(0));
  canonicalize_control_flow(function, optimizer);
}

/// Gives masks to the calls that need one, in all functions.
class MaskDerivation {
 public:
  MaskDerivation(Compilation& compilation, bool lanes_end_early)
      : compilation_(compilation), lanes_end_early_(lanes_end_early) {}

  void run() {
    Module& module = compilation_.module();
    choose_barriers();
    for (Function* function : find_cooperating(module)) {
      if (!is_kernel(*function))
        append_parameters(*function, {Type::getInt32Ty(module.getContext())});
    }
    users_ = find_cooperating(module);
    for (std::size_t round = 0; !make_derivable(); ++round) {
      if (round == users_.size()) {
        internal_error("cannot derive the active lanes of a SIMD-group function");
      }
      // Structuring can make more branches look divergent.
      choose_barriers();
    }
    const KernelLanes lanes = analyse_warps(compilation_);
    for (Function* function : users_) derive(*function, lanes);
    set_fact(module, kBarriers, static_cast<std::uint32_t>(barriers_));
  }

 private:
  void choose_barriers() {
    const KernelLanes lanes = analyse_warps(compilation_);
    if (lanes_end_early_) barriers_ = Barriers::unaligned;
    if (any_of(functions_reaching(compilation_.module(), is_barrier_call),
               [&](Function* function) { return has_divergent_barrier(*function, lanes); })) {
      barriers_ = Barriers::counting_warps;
    }
  }

  [[nodiscard]] bool needs_mask(Instruction& instruction) const {
    const auto primitive = called_primitive(&instruction);
    return (primitive && is_cross_lane(*primitive)) || users_.contains(callee_of(&instruction)) ||
           (is_barrier_call(instruction) && barriers_ == Barriers::counting_warps);
  }

  /// In structured control flow, every branch has one place where all its lanes meet. Returns
  /// whether no function needed structuring.
  bool make_derivable() {
    const KernelLanes lanes = analyse_warps(compilation_);
    SmallVector<Function*> tangled;
    copy_if(users_, std::back_inserter(tangled), [&](Function* function) {
      const LaneAnalysis analysis = lanes.analyse(*function);
      MaskBuilder builder(analysis, nullptr);
      return any_of(instructions(*function), [&](Instruction& at) {
        return needs_mask(at) && !builder.can_derive(analysis.tree().node(at.getParent()));
      });
    });
    for (Function* function : tangled) structure(*function, compilation_.optimizer);
    return tangled.empty();
  }

  void derive(Function& function, const KernelLanes& lanes) {
    const protocol::LaunchShape& shape = compilation_.target.shape;
    const LaneAnalysis analysis = lanes.analyse(function);
    const bool is_whole = shape.whole && !lanes_end_early_ && lanes.has_all_lanes(function);
    MaskBuilder builder(analysis, is_kernel(function) || is_whole ? existing_lanes(function, shape)
                                                                  : std::prev(function.arg_end()));
    SmallVector<std::pair<CallInst*, Value*>> masks;
    for (CallInst* call : collect<CallInst>(function)) {
      if (!needs_mask(*call)) continue;
      Value* mask = builder.mask_of(analysis.tree().node(call->getParent()));
      // The mask still names lanes that have ended, and those do not vote.
      if (IRBuilder<> here(call); lanes_end_early_ && is_kernel(function)) {
        mask = here.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, here.getTrue()});
      }
      masks.emplace_back(call, mask);
    }
    for (const auto [call, mask] : masks) {
      if (callee_of(call)) {
        call->setArgOperand(call->arg_size() - 1, mask);
      } else {
        attach_mask(*call, mask);
      }
    }
  }

  Compilation& compilation_;
  bool lanes_end_early_;
  Barriers barriers_ = Barriers::aligned;
  FunctionSet users_;
};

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

KernelLanes analyse_warps(const Compilation& compilation) {
  return {compilation.module(), kSimdWidth, geometry_shapes(compilation.target.shape)};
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
  if (find_cooperating(compilation.module()).empty()) return;
  Function& kernel = *compilation.kernel.function;
  canonicalize_functions(compilation);
  const bool lanes_end_early = exit_in_place(kernel, analyse_warps(compilation).analyse(kernel));
  canonicalize_functions(compilation);
  for (Function* function : defined_functions(compilation.module())) open_endless_loops(*function);
  canonicalize_functions(compilation);
  MaskDerivation(compilation, lanes_end_early).run();
}

}  // namespace ingot::compiler
