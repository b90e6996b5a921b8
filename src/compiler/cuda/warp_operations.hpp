#pragma once

#include "compiler/cuda/lane_masks.hpp"

namespace ingot::compiler {

/// Turns barriers and SIMD-group primitives into warp instructions. `has_redux` says that the
/// device reduces integers in one.
void lower_warp_operations(llvm::Function& function, const LaneMasks& masks, bool has_redux);

}  // namespace ingot::compiler
