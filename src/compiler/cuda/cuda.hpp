// What the generations of NVIDIA's GPUs can do.
#pragma once

#include "compiler/ir/optimizer.hpp"
#include "protocol/messages.hpp"

namespace ingot::compiler {

/// For the newest architecture and PTX version that the device, its driver and LLVM all know.
Optimizer cuda_optimizer(const protocol::Target& target);

/// `redux.sync`, which reduces integers across a warp in one instruction.
bool has_integer_reductions(const protocol::Target& target);
/// `mma.sync` for 16-bit and TF32 factors, with `ldmatrix` and `movmatrix`.
bool has_tensor_cores(const protocol::Target& target);
/// `wgmma`, which no later generation has. So code that uses it is for this one alone, and comes
/// from an optimizer of its own.
bool has_warpgroups(const protocol::Target& target);
Optimizer warpgroup_optimizer();
/// Programmatic dependent launch, by which a kernel can start before the one before it has ended.
bool has_dependent_launch(const protocol::Target& target);

}  // namespace ingot::compiler
