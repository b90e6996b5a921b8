#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Instructions.h>

namespace ingot::compiler {

/// What a thread can run from `first` on before it meets an instruction that `stops`.
llvm::SmallVector<llvm::Instruction*> reachable_before(llvm::Instruction& first,
                                                       const auto& stops) {
  llvm::SmallVector<llvm::Instruction*> reached;
  llvm::SmallPtrSet<const llvm::BasicBlock*, 16> seen;
  for (llvm::SmallVector<llvm::Instruction*> starts = {&first}; !starts.empty();) {
    llvm::Instruction* at = starts.pop_back_val();
    for (; !at->isTerminator() && !stops(*at); at = at->getNextNode()) reached.push_back(at);
    if (!at->isTerminator()) continue;
    for (llvm::BasicBlock* next : llvm::successors(at)) {
      if (seen.insert(next).second) starts.push_back(&next->front());
    }
  }
  return reached;
}

}  // namespace ingot::compiler
