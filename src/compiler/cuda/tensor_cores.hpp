#pragma once

#include "compiler/cuda/lane_masks.hpp"

namespace ingot::compiler {

/// Whether both factors of a tile product are half, or both bfloat, or floats widened from those.
/// Then tensor cores multiply them exactly.
bool suits_tensor_cores(const llvm::CallInst& product);

/// Lowers every tile product, all of which must suit. Threads need the tensor cores' `LaneOrder`.
void lower_to_tensor_cores(llvm::Function& function, const LaneMasks& masks);

}  // namespace ingot::compiler
