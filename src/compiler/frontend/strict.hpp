// Strict mode: what Ingot's compiler takes and Apple's does not.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/Lex/Token.h>

#include <string>
#include <vector>

namespace ingot::compiler {

struct Refusal {
  clang::SourceLocation location;
  std::string reason;
  /// The language that is being compiled takes it, and a later one does not.
  bool is_future = false;
};

/// `written` is the source's tokens before adaptation, which still have the word `thread`.
std::vector<Refusal> find_refusals(clang::ASTContext& context,
                                   llvm::ArrayRef<clang::Token> written);

}  // namespace ingot::compiler
