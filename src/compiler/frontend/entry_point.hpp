#pragma once

#include "compiler/frontend/signature.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Marks the threadgroup variables that have an initializer, until the entry point carries it out.
inline constexpr llvm::StringLiteral kInitializedThreadgroupSection =
    "ingot.threadgroup.initialized";

/// Gives `kernel` its function and bindings. The function takes the bound arguments that are
/// present, computes the built-in ones, stores those of program scope in their variables,
/// initializes threadgroup variables, and calls `body`, the function that the user wrote.
void create_entry_point(KernelModule& kernel, llvm::Function& body, const Signature& signature,
                        const protocol::KnownResources& known,
                        llvm::function_ref<std::string(const clang::VarDecl&)> symbol_of);

}  // namespace ingot::compiler
