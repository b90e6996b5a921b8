#pragma once

#include "compiler/cuda/lane_order.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Replaces the kernel's function with the PTX entry point, which takes the argument block, finds
/// the thread's place in Metal's grid and returns at once if the thread does not exist there.
/// `uses_warps` says that a warp has to be a SIMD-group.
llvm::Function& create_cuda_entry(KernelModule& kernel, const protocol::Target& target,
                                  bool uses_warps, LaneOrder order, protocol::Program& program);

}  // namespace ingot::compiler
