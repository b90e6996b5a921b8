#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Replaces the kernel's function with the PTX entry point, which takes the argument block, finds
/// the thread's place in Metal's grid and returns at once if the thread does not exist there.
void create_cuda_entry(Compilation& compilation);

}  // namespace ingot::compiler
