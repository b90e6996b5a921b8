#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// NVPTX's code generator moves constants out of indices and into the offsets of addresses, even
/// where the sum wraps before it is widened, as in `table[short(i + 5)]`. This hides such sums
/// from it, and so has to follow every pass that would uncover them.
void protect_wrapping_indices(llvm::Function& function);

}  // namespace ingot::compiler
