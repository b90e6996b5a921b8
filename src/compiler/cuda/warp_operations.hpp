#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Turns barriers and SIMD-group primitives, which have their lane masks, into warp instructions.
void lower_warp_operations(Compilation& compilation);

}  // namespace ingot::compiler
