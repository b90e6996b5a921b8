#pragma once

#include "compiler/cuda/lane_masks.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Whether both factors of a tile product are half, or both bfloat, or floats widened from those.
/// Then tensor cores multiply them exactly. In fast math, any other product suits too.
bool suits_tensor_cores(const llvm::CallInst& product);

/// Lowers every tile product, all of which must suit. Threads need the tensor cores' `LaneOrder`.
void lower_to_tensor_cores(const KernelModule& kernel, const protocol::LaunchShape& shape,
                           const LaneMasks& masks);

}  // namespace ingot::compiler
