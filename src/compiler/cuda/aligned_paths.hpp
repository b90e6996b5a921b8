#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Apple's GPUs merge neighbouring accesses whatever their alignment, so kernels read `x[4 * i]` to
/// `x[4 * i + 3]` one by one. NVIDIA's merge only aligned ones, and a buffer may start anywhere.
/// Where addresses are likely to be aligned, this checks them at run time, and gives the code that
/// follows a second version in which the code generator can merge. Simplifying would undo it.
void add_aligned_paths(llvm::Function& function);

/// Neighbouring loads that are unlikely to be aligned become a few wide ones, and shifts.
void realign_loads(llvm::Function& function);

}  // namespace ingot::compiler
