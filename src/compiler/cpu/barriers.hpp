#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// Makes the step function return at each barrier and resume there when it is given that state
/// back. Returns the bytes that it needs to keep its values meanwhile. Needs loop-closed SSA, so
/// that a value is saved after its loop and not in it.
std::uint64_t suspend_at_barriers(llvm::Function& step);

}  // namespace ingot::compiler
