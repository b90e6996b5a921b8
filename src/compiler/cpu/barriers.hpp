#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Makes the step function return at each barrier or `yield`, and resume there when it is given
/// that state back. `kSavedBytes` hold its values meanwhile. Needs loop-closed SSA, so that a value
/// is saved after its loop and not in it.
void suspend_at_barriers(llvm::Function& step);

}  // namespace ingot::compiler
