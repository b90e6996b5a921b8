#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// The lanes on both sides of a divergent branch share a warp's uniform registers, and NVIDIA's
/// assembler keeps each side off those that the other needs. In CUDA 13.0 to 13.4 it can forget a
/// value that has lived through a call, if the branch has a warp instruction and the same routine
/// is called again after a barrier. It has routines of its own, for some divisions and roots.
///
/// Routines that are assembled apart from their callers do not confuse it, but take more registers.
/// This sets `Program::is_relocatable` for the kernels that have those ingredients.
void separate_shared_routines(Compilation& compilation);

}  // namespace ingot::compiler
