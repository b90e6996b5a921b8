#pragma once

#include <clang/Basic/Diagnostic.h>

#include <string>

namespace ingot::compiler {

/// Reports an error in the user's source. `message` is plain text, not a format.
void report_error(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                  const llvm::Twine& message);

void report_warning(clang::DiagnosticsEngine& diagnostics, clang::SourceLocation location,
                    const llvm::Twine& message);

/// Puts MSL's words in place of the ones that Clang has for the same types and address spaces.
std::string in_metal_terms(std::string text);

}  // namespace ingot::compiler
