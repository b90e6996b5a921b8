#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// The lanes on both sides of a divergent branch share a warp's uniform registers, and NVIDIA's
/// assembler keeps each side off those that the other needs. In CUDA 13.0 it can fail to, where it
/// gives a caller and its callees their registers together:
///
/// - for an argument, in a function that returns early;
/// - for a value that has lived through a call, if the branch has a warp instruction and the same
///   routine is called again after a barrier. Some divisions and roots are such routines.
///
/// Assembling each function apart avoids both, and is far quicker for a deep chain of calls, but
/// takes more registers. This sets `Program::is_relocatable` for the kernels at risk.
void separate_shared_routines(Compilation& compilation);

}  // namespace ingot::compiler
