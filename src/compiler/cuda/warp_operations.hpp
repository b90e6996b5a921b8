#pragma once

#include "compiler/cuda/lane_masks.hpp"
#include "compiler/cuda/lane_order.hpp"

namespace ingot::compiler {

/// Turns barriers and SIMD-group primitives into warp instructions. `has_redux` says that the
/// device reduces integers in one.
void lower_warp_operations(llvm::Function& function, const LaneMasks& masks, LaneOrder order,
                           bool has_redux);

}  // namespace ingot::compiler
