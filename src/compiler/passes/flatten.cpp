#include <llvm/Demangle/Demangle.h>

#include "compiler/failure.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// What derives from a function constant folds away again once it is part of the kernel.
void call_initializers(Function& kernel) {
  GlobalVariable* list = kernel.getParent()->getNamedGlobal("llvm.global_ctors");
  if (!list) return;
  IRBuilder<> builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (Value* entry : list->getInitializer()->operands()) {
    auto* initializer = dyn_cast<Function>(cast<Constant>(entry)->getAggregateElement(1));
    if (initializer) builder.CreateCall(initializer)->setCallingConv(initializer->getCallingConv());
  }
  list->eraseFromParent();
}

/// Nothing but an initializer writes a program-scope variable, so each thread can have its own.
void localize_variables(Function& kernel) {
  for (GlobalVariable& global : make_early_inc_range(kernel.getParent()->globals())) {
    if (global.isDeclaration() || global.isConstant()) continue;
    IRBuilder<> builder(&kernel.getEntryBlock().front());
    AllocaInst* local = builder.CreateAlloca(global.getValueType());
    local->setAlignment(std::max(local->getAlign(), global.getAlign().valueOrOne()));
    builder.CreateStore(global.getInitializer(), local);
    replace_global(global, local);
  }
}

bool has_indirect_call(Function& kernel) {
  return any_of(collect<CallInst>(kernel), [](CallInst* call) { return call->isIndirectCall(); });
}

std::string plain_name(const Function& function) {
  const std::string signature = demangle(function.getName());
  return signature.substr(0, signature.find('('));
}

void refuse_remaining_calls(const KernelModule& kernel) {
  for (const CallInst* call : collect<CallInst>(*kernel.function)) {
    const Function* callee = call->getCalledFunction();
    if (callee && (callee->isIntrinsic() || primitive_of(*callee))) continue;
    std::string problem = "calls through a pointer that is not known at compile time";
    if (callee) {
      problem = "calls '" + plain_name(*callee) + "', which " +
                (callee->isDeclaration() ? "is never defined"
                                         : "is recursive, and not only in its last statement");
    }
    throw Failure(protocol::Status::invalid_source, "kernel '" + kernel.name + "' " + problem);
  }
}

}  // namespace

void flatten(KernelModule& kernel, const Optimizer& optimizer, StringRef cleanup,
             FunctionHook hook) {
  const std::string inline_all = "cgscc(devirt<8>(inline<only-mandatory>,function(" +
                                 cleanup.str() + ",tailcallelim))),globaldce";
  Module& module = *kernel.module;
  optimizer.run(module, "globaldce");
  optimizer.run(module, inline_all, hook);
  optimizer.run(module, "globalopt");
  call_initializers(*kernel.function);
  optimizer.run(module, "always-inline,globaldce");
  localize_variables(*kernel.function);
  if (has_indirect_call(*kernel.function)) {
    optimizer.run(module, "function(simplify)");
    optimizer.run(module, inline_all, hook);
  }
  refuse_remaining_calls(kernel);
}

void inline_calls(Compilation& compilation) {
  flatten(compilation.kernel, compilation.optimizer, "sroa,early-cse,simplifycfg");
}

}  // namespace ingot::compiler
