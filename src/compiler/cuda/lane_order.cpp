#include "compiler/cuda/lane_order.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Bits 3, 2 and 1 of a warp's lane are bits 2, 1 and 3 of the SIMD lane.
constexpr unsigned kMovedBits = 0b1110;

Value* rotate_moved_bits(IRBuilderBase& builder, Value* lane, unsigned left) {
  Value* moved = builder.CreateAnd(lane, kMovedBits);
  Value* rotated =
      builder.CreateOr(builder.CreateShl(moved, left), builder.CreateLShr(moved, 3 - left));
  return builder.CreateOr(builder.CreateAnd(lane, ~kMovedBits),
                          builder.CreateAnd(rotated, kMovedBits));
}

/// Exchanges the bits under `lower` with those `distance` places above them.
Value* exchange(IRBuilderBase& builder, Value* word, std::uint32_t lower, unsigned distance) {
  Value* differing =
      builder.CreateAnd(builder.CreateXor(builder.CreateLShr(word, distance), word), lower);
  return builder.CreateXor(word,
                           builder.CreateOr(differing, builder.CreateShl(differing, distance)));
}

}  // namespace

Value* LaneOrder::simd_lane(IRBuilderBase& builder, Value* warp_lane) const {
  return rotated_ ? rotate_moved_bits(builder, warp_lane, 2) : warp_lane;
}

Value* LaneOrder::warp_lane(IRBuilderBase& builder, Value* simd_lane) const {
  return rotated_ ? rotate_moved_bits(builder, simd_lane, 1) : simd_lane;
}

Value* LaneOrder::simd_mask(IRBuilderBase& builder, Value* warp_mask) const {
  if (!rotated_) return warp_mask;
  // Swapping bits 3 and 1 of each position, and then bits 2 and 1, makes the rotation.
  return exchange(builder, exchange(builder, warp_mask, 0x00cc00cc, 6), 0x0c0c0c0c, 2);
}

}  // namespace ingot::compiler
