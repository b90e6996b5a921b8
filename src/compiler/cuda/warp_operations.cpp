#include "compiler/cuda/warp_operations.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/cuda/cuda.hpp"
#include "compiler/cuda/lane_order.hpp"
#include "compiler/cuda/warp_barriers.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::kSimdWidth;
namespace {

std::optional<Intrinsic::ID> redux_for(Combiner combiner) {
  switch (combiner) {
    case Combiner::add: return Intrinsic::nvvm_redux_sync_add;
    case Combiner::bit_and: return Intrinsic::nvvm_redux_sync_and;
    case Combiner::bit_or: return Intrinsic::nvvm_redux_sync_or;
    case Combiner::bit_xor: return Intrinsic::nvvm_redux_sync_xor;
    case Combiner::umin: return Intrinsic::nvvm_redux_sync_umin;
    case Combiner::umax: return Intrinsic::nvvm_redux_sync_umax;
    case Combiner::smin: return Intrinsic::nvvm_redux_sync_min;
    case Combiner::smax: return Intrinsic::nvvm_redux_sync_max;
    default: return std::nullopt;
  }
}

class WarpOperation {
 public:
  WarpOperation(CallInst& call, Primitive primitive, Value* mask, LaneOrder order)
      : builder_(&call), call_(call), primitive_(primitive), mask_(mask), order_(order) {}

  Value* lower(bool has_redux) {
    if (is_lane_barrier(primitive_)) {
      return builder_.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask_});
    }
    Value* value = call_.getArgOperand(0);
    switch (primitive_) {
      case Primitive::ballot: return ballot(value);
      case Primitive::reduce:
        if (const auto redux = has_redux ? redux_for(combiner_of(call_)) : std::nullopt) {
          return builder_.CreateIntrinsic(*redux, {value, mask_});
        }
        return combine_lanes();
      case Primitive::inclusive_scan:
      case Primitive::exclusive_scan: return combine_lanes();
      default: return shuffle_among_active(value, call_.getArgOperand(1));
    }
  }

 private:
  /// Whether any lane voted does not depend on their order.
  Value* ballot(Value* vote) {
    using namespace PatternMatch;
    Value* votes = builder_.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask_, vote});
    const bool asks_for_any = all_of(call_.users(), [&](User* user) {
      return match(user, m_ICmp(m_Value(), m_Zero())) && cast<ICmpInst>(user)->isEquality();
    });
    return asks_for_any ? votes : order_.simd_mask(builder_, votes);
  }

  Value* own_lane() {
    return order_.simd_lane(builder_,
                            builder_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_laneid, {}));
  }

  /// The lane that a shuffle reads, modulo the SIMD-group's width.
  Value* source_lane(Primitive kind, Value* selector) {
    if (kind == Primitive::shuffle) return selector;
    Value* lane = own_lane();
    if (kind == Primitive::shuffle_xor) return builder_.CreateXor(lane, selector);
    Value* source = kind == Primitive::shuffle_up ? builder_.CreateSub(lane, selector)
                                                  : builder_.CreateAdd(lane, selector);
    Value* inside = builder_.CreateICmpULT(source, builder_.getInt32(kSimdWidth));
    return builder_.CreateSelect(inside, source, lane);
  }

  /// A lane that is inactive or missing supplies zero on Apple's GPUs, and anything on NVIDIA's.
  Value* shuffle_among_active(Value* value, Value* selector) {
    Value* result = shuffle(primitive_, value, selector);
    if (isa<Constant>(mask_)) return result;
    Value* source = order_.warp_lane(
        builder_, builder_.CreateAnd(source_lane(primitive_, selector), kSimdWidth - 1));
    Value* is_active =
        builder_.CreateTrunc(builder_.CreateLShr(mask_, source), builder_.getInt1Ty());
    return builder_.CreateSelect(is_active, result, Constant::getNullValue(result->getType()));
  }

  Value* shuffle(Primitive kind, Value* value, Value* selector) {
    if (!order_.is_natural() &&
        (kind == Primitive::shuffle_up || kind == Primitive::shuffle_down)) {
      return shuffle(Primitive::shuffle, value, source_lane(kind, selector));
    }
    selector = order_.warp_lane(builder_, selector);
    Intrinsic::ID id = Intrinsic::nvvm_shfl_sync_idx_i32;
    if (kind == Primitive::shuffle_up) id = Intrinsic::nvvm_shfl_sync_up_i32;
    if (kind == Primitive::shuffle_down) id = Intrinsic::nvvm_shfl_sync_down_i32;
    if (kind == Primitive::shuffle_xor) id = Intrinsic::nvvm_shfl_sync_bfly_i32;
    Value* last_source = builder_.getInt32(kind == Primitive::shuffle_up ? 0 : kSimdWidth - 1);
    Value* bits = builder_.CreateFreeze(builder_.CreateBitCast(value, builder_.getInt32Ty()));
    return builder_.CreateBitCast(
        builder_.CreateIntrinsic(id, {mask_, bits, selector, last_source}), value->getType());
  }

  Value* combine_lanes() {
    if (isa<Constant>(mask_)) return over_all_lanes();
    Value* all = builder_.getInt32(~0U);
    Instruction* whole = nullptr;
    Instruction* part = nullptr;
    SplitBlockAndInsertIfThenElse(builder_.CreateICmpEQ(mask_, all), call_.getIterator(), &whole,
                                  &part, MDBuilder(call_.getContext()).createLikelyBranchWeights());
    PHINode* result = PHINode::Create(call_.getType(), 2, "", call_.getIterator());
    builder_.SetInsertPoint(part);
    result->addIncoming(over_some_lanes(), part->getParent());
    builder_.SetInsertPoint(whole);
    mask_ = all;
    result->addIncoming(over_all_lanes(), whole->getParent());
    return result;
  }

  Value* over_all_lanes() {
    Value* value = call_.getArgOperand(0);
    if (primitive_ == Primitive::reduce) {
      for (unsigned distance = kSimdWidth / 2; distance > 0; distance /= 2) {
        value = apply(value, shuffle(Primitive::shuffle_xor, value, builder_.getInt32(distance)));
      }
      return value;
    }
    Value* lane = own_lane();
    for (unsigned distance = 1; distance < kSimdWidth; distance *= 2) {
      Value* step = builder_.getInt32(distance);
      Value* sum = apply(shuffle(Primitive::shuffle_up, value, step), value);
      value = builder_.CreateSelect(builder_.CreateICmpUGE(lane, step), sum, value);
    }
    if (primitive_ == Primitive::inclusive_scan) return value;
    Value* before = shuffle(Primitive::shuffle_up, value, builder_.getInt32(1));
    return builder_.CreateSelect(builder_.CreateIsNull(lane), identity(), before);
  }

  /// The active lanes form a list, and each step doubles how far back a lane's link reaches.
  Value* over_some_lanes() {
    Value* lane = own_lane();
    Value* lower = builder_.CreateNot(builder_.CreateShl(builder_.getInt32(~0U), lane));
    Value* active = order_.simd_mask(builder_, mask_);
    Value* previous = highest(builder_.CreateAnd(active, lower));
    const auto follow = [&](Value* link, Value* value) {
      return shuffle(Primitive::shuffle, value,
                     builder_.CreateSelect(builder_.CreateIsNotNeg(link), link, lane));
    };

    Value* value = call_.getArgOperand(0);
    Value* link = previous;
    for (unsigned reach = 1; reach < kSimdWidth; reach *= 2) {
      Value* sum = apply(follow(link, value), value);
      value = builder_.CreateSelect(builder_.CreateIsNotNeg(link), sum, value);
      if (2 * reach < kSimdWidth) link = follow(link, link);
    }
    if (primitive_ == Primitive::inclusive_scan) return value;
    if (primitive_ == Primitive::reduce) return shuffle(Primitive::shuffle, value, highest(active));
    Value* before = follow(previous, value);
    return builder_.CreateSelect(builder_.CreateIsNotNeg(previous), before, identity());
  }

  /// -1 if there is none.
  Value* highest(Value* lanes) {
    return builder_.CreateSub(
        builder_.getInt32(kSimdWidth - 1),
        builder_.CreateBinaryIntrinsic(Intrinsic::ctlz, lanes, builder_.getFalse()));
  }

  Value* apply(Value* left, Value* right) {
    return combine(builder_, combiner_of(call_), left, right);
  }

  Value* identity() { return identity_of(combiner_of(call_), call_.getType()); }

  IRBuilder<> builder_;
  CallInst& call_;
  Primitive primitive_;
  Value* mask_;  ///< In the warp's order.
  LaneOrder order_;
};

/// Of a whole warp's barriers with no store between them, only the first and the last order
/// anything. The others would keep ptxas from starting loads early.
void drop_idle_barriers(BasicBlock& block) {
  unsigned count = 0;
  Instruction* latest = nullptr;
  for (Instruction& instruction : make_early_inc_range(block)) {
    const std::optional<Primitive> primitive = called_primitive(&instruction);
    if (primitive && is_lane_barrier(*primitive)) {
      if (!isa<Constant>(lane_mask_of(cast<CallInst>(instruction)))) {
        count = 0;
        continue;
      }
      if (++count > 2) latest->eraseFromParent();
      latest = &instruction;
    } else if (instruction.mayWriteToMemory() && !(primitive && is_cross_lane(*primitive))) {
      count = 0;
    }
  }
}

}  // namespace

void lower_warp_operations(Compilation& compilation) {
  const LaneOrder order(compilation.module());
  const Barriers barriers = barriers_of(compilation.module());
  const bool has_redux = has_integer_reductions(compilation.target);
  if (barriers == Barriers::counting_warps) count_warps_at_barriers(*compilation.kernel.function);
  SmallVector<std::pair<CallInst*, Primitive>> calls;
  for (Function* function : defined_functions(compilation.module())) {
    for (BasicBlock& block : *function) drop_idle_barriers(block);
    append_range(calls, primitive_calls(*function));
  }
  for (const auto& [call, primitive] : calls) {
    if (is_cross_lane(primitive)) {
      replace(*call, WarpOperation(*call, primitive, lane_mask_of(*call), order).lower(has_redux));
    } else if (primitive == Primitive::threadgroup_barrier) {
      IRBuilder<> builder(call);
      replace(*call, builder.CreateIntrinsic(barriers == Barriers::unaligned
                                                 ? Intrinsic::nvvm_barrier_cta_sync_all
                                                 : Intrinsic::nvvm_barrier_cta_sync_aligned_all,
                                             {builder.getInt32(0)}));
    }
  }
}

}  // namespace ingot::compiler
