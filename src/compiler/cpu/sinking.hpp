#pragma once

#include <llvm/IR/PassManager.h>

namespace ingot::compiler {

/// Moves work into the branch that needs it, as the vector form of an index into the rare path of
/// an access. Unlike LLVM's pass, it does not just put work off when that would keep more values
/// waiting.
void sink_into_branches(llvm::Function& function, llvm::FunctionAnalysisManager& analyses);

}  // namespace ingot::compiler
