#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Keeps every access inside its bounds, and off the alignment faults that end a CUDA context. One
/// test covers a stretch of straight code, with one comparison for each group of accesses at
/// constant distances, so the code that usually runs is scheduled and merged as if it had no
/// guards:
///
///     if (i < limit && (address & 15) == 0) { the stretch as it was }
///     else { the stretch, with each access made carefully }
void guard_cuda_accesses(Compilation& compilation);

}  // namespace ingot::compiler
