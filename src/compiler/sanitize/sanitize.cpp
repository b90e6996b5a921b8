#include "compiler/sanitize/sanitize.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// An address outside its variable is poison to LLVM, and so would be the verdict on it.
void allow_stray_addresses(Function& function) {
  for (GetElementPtrInst* element : collect<GetElementPtrInst>(function)) {
    element->setNoWrapFlags(GEPNoWrapFlags::none());
  }
}

/// A load from beyond a constant that LLVM can read folds to poison.
void hide_tables(Module& module, bool hidden) {
  for (GlobalVariable& global : module.globals()) {
    if (global.isConstant() && global.hasInitializer() && global.getValueType()->isArrayTy() &&
        !global.getInitializer()->needsRelocation()) {
      global.setExternallyInitialized(hidden);
    }
  }
}

void flatten_keeping_faults(KernelModule& kernel, const Optimizer& optimizer) {
  constexpr StringLiteral kCleanup =
      "hook,sroa,hook,sroa,early-cse,simplifycfg<no-speculate-blocks>";
  constexpr unsigned kMaxRounds = 8;
  Module& module = *kernel.module;
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    // It stops loads from being speculated, which would add accesses that no thread makes.
    function.addFnAttr(Attribute::SanitizeThread);
    allow_stray_addresses(function);
  }
  hide_tables(module, true);
  std::size_t pinned = 0;
  const auto pin = [&](Function& function) { pinned = pin_locals(function); };
  flatten(kernel, optimizer, kCleanup, pin);
  // Each round frees the locals whose addresses were held by those of the round before.
  std::size_t before = -1;
  for (unsigned round = 0; round < kMaxRounds && std::exchange(before, pinned) != pinned; ++round) {
    optimizer.run(module, ("function(" + kCleanup + ",adce)").str(), pin);
  }
  hide_tables(module, false);
  // The inliner adds them, and they cannot follow a local that the sanitizer comes to hold.
  for (LifetimeIntrinsic* marker : collect<LifetimeIntrinsic>(*kernel.function)) {
    marker->eraseFromParent();
  }
}

/// Leaves no address inside a constant expression, where it could not be traced.
void expose_addresses(Function& function) {
  SmallVector<Constant*> globals;
  for (GlobalVariable& global : function.getParent()->globals()) globals.push_back(&global);
  convertUsersOfConstantsToInstructions(globals, &function);
  allow_stray_addresses(function);
}

}  // namespace

void inline_keeping_faults(Compilation& compilation) {
  remember_names(compilation.module());
  describe_primitives(compilation.module());
  flatten_keeping_faults(compilation.kernel, compilation.optimizer);
}

void instrument_accesses(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  Function& function = *kernel.function;
  expose_addresses(function);
  protocol::Checks checks;
  Sites sites(kernel, checks.sites);
  Variables variables(kernel, checks);
  report_subscripts(function, variables, sites);
  variables.find_escapes();
  unify_copies(function, variables);
  expose_addresses(function);
  check_accesses(function, variables, sites);
  check_ordering(function, sites);
  describe_primitives(*kernel.module);
  StripDebugInfo(*kernel.module);
  function.removeFnAttr(Attribute::SanitizeThread);
  compilation.program.checks = encode(checks);
}

void finish_checks(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  // The unchecked kernel has shown that it reads none of them.
  for (UnsetConstant& unset : kernel.unset_constants) unset.guarded = true;
  resolve_unset_constants(kernel);
  protocol::Checks checks = protocol::decode_checks(compilation.program.checks);
  Sites sites(kernel, checks.sites);
  note_used_words(*kernel.function, sites);
  compilation.program.checks = encode(checks);
}

}  // namespace ingot::compiler
