#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Expands the tile products that tensor cores cannot take. They take those whose right factor is
/// half or bfloat, or floats widened from those, and multiply them exactly. In fast math, they take
/// any other too. If there are some, threads get the tensor cores' `LaneOrder`.
void choose_tile_products(Compilation& compilation);

/// Lowers the remaining tile products to `mma.sync`, and transposes to `movmatrix`.
void use_tensor_cores(Compilation& compilation);

}  // namespace ingot::compiler
