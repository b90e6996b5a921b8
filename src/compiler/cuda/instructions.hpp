#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Picks NVIDIA's own instructions where LLVM's choice would do more than MSL asks: fast math,
/// saturating conversions, and the scope of atomics.
void select_cuda_instructions(llvm::Function& function);

}  // namespace ingot::compiler
