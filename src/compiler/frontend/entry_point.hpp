#pragma once

#include "compiler/frontend/signature.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Gives `kernel` its function and bindings. The function takes the memory arguments that are
/// present, computes the built-in ones, and calls `body`, the function that the user wrote.
void create_entry_point(KernelModule& kernel, llvm::Function& body, const Signature& signature);

}  // namespace ingot::compiler
