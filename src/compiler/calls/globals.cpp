#include "compiler/calls/calls.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void localize(GlobalVariable& global, Function& kernel) {
  expose_uses(global);
  IRBuilder<> builder(&kernel.getEntryBlock().front());
  AllocaInst* local = builder.CreateAlloca(global.getValueType());
  local->setAlignment(std::max(local->getAlign(), global.getAlign().valueOrOne()));
  builder.SetInsertPoint(start_of(kernel));
  builder.CreateStore(global.getInitializer(), local);
  const auto pointers = hand_down(
      kernel, *local, functions_reaching(*kernel.getParent(), [&](Instruction& instruction) {
        return is_contained(instruction.operand_values(), &global);
      }));
  replace_global(global, [&](Function& function) { return pointers.at(&function); });
}

}  // namespace

void call_initializers(Function& kernel) {
  GlobalVariable* list = kernel.getParent()->getNamedGlobal("llvm.global_ctors");
  if (!list) return;
  IRBuilder<> builder(start_of(kernel));
  for (Value* entry : list->getInitializer()->operands()) {
    auto* initializer = dyn_cast<Function>(cast<Constant>(entry)->getAggregateElement(1));
    if (initializer) builder.CreateCall(initializer)->setCallingConv(initializer->getCallingConv());
  }
  list->eraseFromParent();
}

void evaluate_initializers(Compilation& compilation) {
  compilation.optimizer.run(compilation.module(), "globalopt");
  // What derives from a function constant folds away again once it is part of the kernel.
  call_initializers(*compilation.kernel.function);
  compilation.optimizer.run(compilation.module(), "always-inline,globaldce");
}

void localize_globals(KernelModule& kernel) {
  for (GlobalVariable& global : make_early_inc_range(kernel.module->globals())) {
    if (!global.isDeclaration() && !global.isConstant()) localize(global, *kernel.function);
  }
}

}  // namespace ingot::compiler
