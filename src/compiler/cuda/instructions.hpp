#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Picks NVIDIA's own instructions where LLVM's choice would do more than MSL asks: fast math,
/// saturating conversions, and the scope of atomics.
void select_cuda_instructions(Compilation& compilation);

}  // namespace ingot::compiler
