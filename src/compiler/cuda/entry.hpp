#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Replaces the kernel's function with the PTX entry point, which takes the argument block, finds
/// the thread's place in Metal's grid and returns at once if the thread does not exist there.
/// Other functions get the positions that they need as parameters.
void create_cuda_entry(Compilation& compilation);

/// Lowers the primitives that ask for the argument block, in any function.
void pass_argument_block(llvm::Function& entry);

/// Where the launch's threadgroup arguments start, after all threadgroup variables.
llvm::GlobalVariable& dynamic_shared_memory(llvm::Module& module);

}  // namespace ingot::compiler
