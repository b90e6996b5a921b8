#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

namespace clang {
class Decl;
class Expr;
}  // namespace clang

namespace ingot::compiler {

/// Walks the code that `root`, a kernel or a variable, can run: its own, and that of the functions
/// and program-scope variables that it names, however indirectly. `on_declaration` gets each
/// function, variable and parameter on the way once, and the members of structs of arguments.
void walk_reachable(const clang::Decl& root,
                    llvm::function_ref<void(const clang::Decl&)> on_declaration,
                    llvm::function_ref<void(const clang::Expr&)> on_expression = nullptr);

}  // namespace ingot::compiler
