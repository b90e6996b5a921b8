#include "compiler/ir/calls.hpp"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/Analysis/CallGraph.h>

#include "compiler/ir/editing.hpp"
#include "protocol/limits.hpp"

namespace ingot::compiler {
using namespace llvm;

Function* callee_of(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  Function* callee = call ? call->getCalledFunction() : nullptr;
  return callee && is_thread_code(*callee) ? callee : nullptr;
}

SmallVector<CallInst*> calls_in(Function& function) {
  SmallVector<CallInst*> calls = collect<CallInst>(function);
  erase_if(calls, [](const CallInst* call) { return !callee_of(call); });
  return calls;
}

SmallVector<CallInst*> calls_of(Function& function) {
  SmallVector<CallInst*> calls;
  for (const Use& use : function.uses()) {
    auto* call = dyn_cast<CallInst>(use.getUser());
    if (call && call->isCallee(&use)) calls.push_back(call);
  }
  return calls;
}

SmallVector<CallGroup> call_groups(Module& module) {
  if (const auto functions = defined_functions(module); functions.size() == 1) {
    return {{{functions.front()}, !functions.front()->use_empty()}};
  }
  SmallVector<CallGroup> groups;
  CallGraph graph(module);
  for (auto component = scc_begin(&graph); !component.isAtEnd(); ++component) {
    CallGroup group{{}, component.hasCycle()};
    for (const CallGraphNode* node : *component) {
      Function* function = node->getFunction();
      if (function && is_thread_code(*function)) group.functions.push_back(function);
    }
    if (!group.functions.empty()) groups.push_back(std::move(group));
  }
  return groups;
}

FunctionSet functions_reaching(Module& module, function_ref<bool(Instruction&)> matches) {
  FunctionSet found;
  for (Function* function : defined_functions(module)) {
    if (any_of(instructions(*function), matches)) found.insert(function);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (CallInst* call : calls_of(*found[next])) found.insert(call->getFunction());
  }
  return found;
}

std::uint64_t deepest_stack(Module& module, function_ref<std::uint64_t(Function&)> frame_bytes) {
  DenseMap<const Function*, std::uint64_t> totals;
  std::uint64_t deepest = 0;
  for (const auto& [functions, is_recursive] : call_groups(module)) {
    std::uint64_t own = 0;
    std::uint64_t below = 0;
    for (Function* function : functions) {
      own = std::max(own, frame_bytes(*function));
      for (const CallInst* call : calls_in(*function)) {
        below = std::max(below, totals.lookup(callee_of(call)));
      }
    }
    const std::uint64_t frames = is_recursive ? protocol::kMaxRecursionDepth : 1;
    const std::uint64_t total = SaturatingMultiplyAdd(own, frames, below);
    for (const Function* function : functions) totals[function] = total;
    deepest = std::max(deepest, total);
  }
  return deepest;
}

Function& append_parameters(Function& function, ArrayRef<Type*> types) {
  SmallVector<Type*> parameters(function.getFunctionType()->params());
  append_range(parameters, types);
  Function& longer =
      *Function::Create(FunctionType::get(function.getReturnType(), parameters, false),
                        function.getLinkage(), "", function.getParent());
  longer.takeName(&function);
  longer.copyAttributesFrom(&function);
  longer.copyMetadata(&function, 0);
  // It may come to reach other memory than it did.
  longer.removeFnAttr(Attribute::Memory);
  longer.splice(longer.end(), &function);
  for (auto [before, after] : zip_first(function.args(), longer.args())) {
    before.replaceAllUsesWith(&after);
    after.takeName(&before);
  }
  for (CallInst* call : calls_of(function)) {
    SmallVector<Value*> arguments(call->args());
    for (Type* type : types) arguments.push_back(PoisonValue::get(type));
    SmallVector<OperandBundleDef> bundles;
    call->getOperandBundlesAsDefs(bundles);
    CallInst* fuller = IRBuilder<>(call).CreateCall(&longer, arguments, bundles);
    fuller->setCallingConv(call->getCallingConv());
    replace(*call, fuller);
  }
  function.eraseFromParent();
  return longer;
}

DenseMap<Function*, Value*> hand_down(Function& kernel, Value& value,
                                      const FunctionSet& functions) {
  DenseMap<Function*, Value*> values = {{&kernel, &value}};
  SmallVector<Argument*> parameters;
  for (Function* function : functions) {
    if (function == &kernel) continue;
    Function& longer = append_parameters(*function, {value.getType()});
    values[&longer] = parameters.emplace_back(std::prev(longer.arg_end()));
  }
  for (Argument* parameter : parameters) {
    for (CallInst* call : calls_of(*parameter->getParent())) {
      call->setArgOperand(parameter->getArgNo(), values.at(call->getFunction()));
    }
  }
  return values;
}

}  // namespace ingot::compiler
