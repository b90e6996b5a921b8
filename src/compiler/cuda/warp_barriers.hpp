#pragma once

#include "compiler/cuda/lane_masks.hpp"

namespace ingot::compiler {

/// Apple's barrier counts SIMD-groups, and shipped kernels reach one with only some lanes while the
/// others wait for them at a shuffle. NVIDIA's counts threads, and would never open. This replaces
/// every barrier of such a kernel with a counter of warps in shared memory.
void count_warps_at_barriers(llvm::Function& kernel);

}  // namespace ingot::compiler
