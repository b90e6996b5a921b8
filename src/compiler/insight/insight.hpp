// The passes behind `protocol::Insight`, other than the sanitizer's.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Optimizes the standard library and inlines it, without its lines, into the user's functions.
/// Those stay as Clang wrote them, so a debugger steps from statement to statement.
void inline_library(Compilation& compilation);

/// Gives the kernel the calling convention of `protocol/debugging.hpp`.
void create_debugged_thread(Compilation& compilation);

/// Notes what the passes that follow will make of each line.
void explain_lines(Compilation& compilation);

/// The other passes carry lines along without minding which function they belong to. This gives
/// each function valid ones, of the user's own source, and completes the notes.
void settle_lines(Compilation& compilation);

}  // namespace ingot::compiler
