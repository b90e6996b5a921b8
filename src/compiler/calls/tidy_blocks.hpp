#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Folds constant branches, and merges blocks that always run together. LLVM's `simplifycfg` also
/// threads a jump past the place where lanes meet again, which can reorder their stores.
void tidy_blocks(llvm::Function& function);

}  // namespace ingot::compiler
