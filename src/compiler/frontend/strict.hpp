// Strict mode: errors for what Ingot's compiler takes and Apple's, at Metal 3.2, does not.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/Lex/Token.h>

namespace ingot::compiler {

/// Metal 3.2 is C++14, plus whatever of C++17 Clang allows there with a warning. Call it before
/// parsing.
void refuse_newer_cpp(clang::DiagnosticsEngine& diagnostics);

/// `written` is the source's tokens before adaptation, which still have the word `thread`.
void refuse_extensions(clang::ASTContext& context, llvm::ArrayRef<clang::Token> written);

}  // namespace ingot::compiler
