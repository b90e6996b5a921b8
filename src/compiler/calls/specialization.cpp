#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/calls/calls.hpp"
#include "compiler/ir/calls.hpp"

namespace ingot::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kSpecializedSection = "ingot.specialized";

bool is_specializable(const CallBase* call) {
  const Function* callee = callee_of(call);
  return callee && awaits_specialization(*callee);
}

bool has_constant_key(const CallBase* call) { return isa<ConstantInt>(call->getArgOperand(0)); }

SmallVector<CallBase*> outermost_calls(Module& module) {
  SmallVector<CallBase*> calls;
  for (Function* function : defined_functions(module)) {
    if (awaits_specialization(*function)) continue;
    copy_if(calls_in(*function), std::back_inserter(calls), is_specializable);
  }
  return calls;
}

/// From the outside in, since the inliner leaves out what constant arguments make unreachable.
bool inline_constant_calls(Module& module) {
  bool has_inlined = false;
  for (SmallVector<CallBase*> pending = outermost_calls(module); !pending.empty();) {
    CallBase* call = pending.pop_back_val();
    if (!has_constant_key(call)) continue;
    InlineFunctionInfo inlined;
    has_inlined |= InlineFunction(*call, inlined, /*MergeAttributes=*/false, nullptr,
                                  /*InsertLifetime=*/false)
                       .isSuccess();
    copy_if(inlined.InlinedCallSites, std::back_inserter(pending), is_specializable);
  }
  return has_inlined;
}

}  // namespace

bool awaits_specialization(const Function& function) {
  return function.getSection() == kSpecializedSection;
}

void specialize_calls(Compilation& compilation) {
  Module& module = compilation.module();
  if (none_of(module, awaits_specialization)) return;
  // A format lies in a record, whose address lies in a texture, which may lie in an array. Each
  // round takes one of those out of memory.
  constexpr unsigned kMostIdleRounds = 3;
  for (unsigned idle = 0; idle < kMostIdleRounds && !outermost_calls(module).empty();) {
    clean_up_functions(compilation);
    idle = inline_constant_calls(module) ? 0 : idle + 1;
  }
  for (Function& function : module) {
    if (awaits_specialization(function)) function.setSection("");
  }
  clean_up_functions(compilation);
}

}  // namespace ingot::compiler
