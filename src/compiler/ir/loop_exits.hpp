#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace ingot::compiler {

bool runs_every_round(const llvm::BasicBlock* block, const llvm::Loop& loop,
                      const llvm::DominatorTree& dominators);

/// All in the loop that its exits depend on.
llvm::SetVector<llvm::Instruction*> find_deciding(const llvm::Loop& loop,
                                                  const llvm::DominatorTree& dominators);

}  // namespace ingot::compiler
