#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Puts the constant part of each `ldmatrix`'s address beside it, where it costs nothing. The
/// optimizer moves such sums out of loops, and each would then hold a register.
void sink_tile_offsets(llvm::Function& function);

}  // namespace ingot::compiler
