#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A loop that neither ends nor does anything is undefined, and has no place where lanes meet
/// again. The optimizer leaves one where it has split off the case of a step of 0.
void cut_idle_endless_loops(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  const auto is_idle = [](const BasicBlock* block) {
    return none_of(*block, [](const Instruction& step) { return step.mayHaveSideEffects(); });
  };
  for (const Loop* loop : loops) {
    if (loop->hasNoExitBlocks() && all_of(loop->blocks(), is_idle)) {
      changeToUnreachable(loop->getHeader()->getTerminator());
    }
  }
}

}  // namespace

void canonicalize_control_flow(Function& function, const Optimizer& optimizer) {
  optimizer.run(function, "lower-switch");
  cut_idle_endless_loops(function);
  for (UnreachableInst* dead_end : collect<UnreachableInst>(function)) {
    Type* type = function.getReturnType();
    IRBuilder<>(dead_end).CreateRet(type->isVoidTy() ? nullptr : Constant::getNullValue(type));
    dead_end->eraseFromParent();
  }
  optimizer.run(function, "unreachableblockelim,mergereturn,fix-irreducible,loop-simplify,lcssa");
}

void canonicalize_functions(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    canonicalize_control_flow(*function, compilation.optimizer);
  }
}

}  // namespace ingot::compiler
