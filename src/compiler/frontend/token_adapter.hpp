// Turns MSL's keywords, attributes and literals into ones that Clang parses. It works on the
// preprocessor's output, and every token keeps the location of what it stands for.
#pragma once

#include <clang/Lex/Preprocessor.h>

#include <string>
#include <vector>

namespace ingot::compiler {

/// `template [[host_name("...")]] ...;`, which can be left out without parsing it.
struct NamedInstantiation {
  std::string name;
  clang::SourceLocation location;
  std::size_t begin = 0;
  std::size_t end = 0;
};

struct AdaptedSource {
  std::vector<clang::Token> tokens;  ///< Ends with the end-of-file token.
  std::vector<NamedInstantiation> instantiations;
  bool has_unavailable_marks = false;  ///< Keywords or attributes of graphics or ray tracing.
};

AdaptedSource adapt_tokens(clang::Preprocessor& preprocessor, llvm::ArrayRef<clang::Token> input);

}  // namespace ingot::compiler
