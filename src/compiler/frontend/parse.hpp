#pragma once

#include <clang/Lex/Token.h>
#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

namespace clang {
class Sema;
}

namespace ingot::compiler {

/// Parses the main file. `adapt` turns the preprocessor's output into what the parser sees, and
/// both end with the end-of-file token. `after_declaration` runs after each top-level declaration.
void parse_main_file(clang::Sema& sema,
                     llvm::function_ref<std::vector<clang::Token>(std::vector<clang::Token>)> adapt,
                     llvm::function_ref<void()> after_declaration);

}  // namespace ingot::compiler
