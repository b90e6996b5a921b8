#pragma once

#include <clang/Lex/Token.h>
#include <llvm/ADT/StringRef.h>

#include <vector>

namespace ingot::compiler {

/// Takes the preprocessor's output, and removes each `kernel void NAME(...) {...}` at file scope
/// that nothing names again, but for `wanted`. Macros write thousands of these into one file, and
/// even their declarations would take most of a compile.
void remove_other_kernels(std::vector<clang::Token>& tokens, llvm::StringRef wanted);

}  // namespace ingot::compiler
