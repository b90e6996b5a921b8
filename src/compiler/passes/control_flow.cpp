#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;

void canonicalize_control_flow(Function& function, const Optimizer& optimizer) {
  optimizer.run(*function.getParent(), "function(lower-switch)");
  for (UnreachableInst* dead_end : collect<UnreachableInst>(function)) {
    IRBuilder<>(dead_end).CreateRetVoid();
    dead_end->eraseFromParent();
  }
  optimizer.run(*function.getParent(),
                "function(unreachableblockelim,mergereturn,fix-irreducible,loop-simplify,lcssa)");
}

}  // namespace ingot::compiler
