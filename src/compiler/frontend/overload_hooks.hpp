#pragma once

#include <clang/Basic/SourceLocation.h>

namespace ingot::compiler {

/// Records that the type or the `*` or `&` at `location` was written after `thread`, a word that
/// leaves no trace in the AST.
void note_thread_qualifier(clang::SourceLocation location);
bool follows_thread_qualifier(clang::SourceLocation location);

}  // namespace ingot::compiler
