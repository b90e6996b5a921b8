#pragma once

#include <clang/Lex/Token.h>

#include <string>
#include <vector>

namespace ingot::compiler {

/// A declaration that needs a part of Metal other than compute on buffers.
struct UnsupportedDeclaration {
  std::string name;  ///< What the host would call it, if it is a function.
  llvm::StringRef feature;
  clang::SourceLocation location;
  bool is_entry_point = false;
};

/// Removes those declarations, and the ones that depend on them, from the preprocessor's output, so
/// that the compute kernels beside them still compile.
std::vector<UnsupportedDeclaration> remove_unsupported(std::vector<clang::Token>& tokens);

}  // namespace ingot::compiler
