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
};

/// `written` is the source's tokens before adaptation, which still have the word `thread`.
std::vector<Refusal> find_refusals(clang::ASTContext& context,
                                   llvm::ArrayRef<clang::Token> written);

}  // namespace ingot::compiler
