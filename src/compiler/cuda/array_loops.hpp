#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Asks the unroller for the short loops that index a private array. LLVM weighs only their size,
/// but each one that stays keeps its array out of registers, and its steps' loads apart.
void mark_array_loops(llvm::Function& function);

}  // namespace ingot::compiler
