#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// A short kernel is bound by how fast blocks start, and by having few loads under way. This lets
/// one block run several threadgroups that are neighbours along x, and start all their loads first.
/// Returns `Program::threadgroups_per_block`, and leaves dead code and variables to clean up.
unsigned batch_threadgroups(llvm::Function& entry);

}  // namespace ingot::compiler
