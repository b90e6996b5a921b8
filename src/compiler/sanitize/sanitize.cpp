#include "compiler/sanitize/sanitize.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/ReplaceConstant.h>

#include "compiler/calls/calls.hpp"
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

/// Leaves no address inside a constant expression, where it could not be traced.
void expose_addresses(Function& function) {
  SmallVector<Constant*> globals;
  for (GlobalVariable& global : function.getParent()->globals()) globals.push_back(&global);
  convertUsersOfConstantsToInstructions(globals, &function);
  allow_stray_addresses(function);
}

}  // namespace

void preserve_faults(Compilation& compilation) {
  Module& module = compilation.module();
  for (Function* function : defined_functions(module))
    mark_unset_locals(compilation.kernel, *function);
  remember_names(module);
  for (Function* function : defined_functions(module)) {
    // It stops loads from being speculated.
    function->addFnAttr(Attribute::SanitizeThread);
    // This one stops branches from being moved to where their condition may be unset.
    function->addFnAttr(Attribute::SanitizeMemory);
    allow_stray_addresses(*function);
    allow_endless_loops(*function);
  }
  hide_tables(module, true);
}

void settle_locals(Compilation& compilation) {
  constexpr unsigned kMaxRounds = 8;
  Module& module = compilation.module();
  // Each round frees the locals whose addresses were held by those of the round before.
  std::size_t before = -1;
  for (unsigned round = 0; round < kMaxRounds; ++round) {
    clean_up_functions(compilation);
    compilation.optimizer.run(module, "function(adce)");
    std::size_t pinned = 0;
    for (Function* function : defined_functions(module)) pinned += pin_locals(*function);
    if (std::exchange(before, pinned) == pinned) break;
  }
  compilation.optimizer.run(module, "function(adce)");
  hide_tables(module, false);
  for (Function* function : defined_functions(module)) {
    // The inliner adds them, and they cannot follow a local that the sanitizer comes to hold.
    for (LifetimeIntrinsic* marker : collect<LifetimeIntrinsic>(*function)) {
      marker->eraseFromParent();
    }
  }
}

void instrument_accesses(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  const SmallVector<Function*> functions = defined_functions(*kernel.module);
  protocol::Checks checks = kernel.source_checks;
  checks.kernel = kernel.name;
  Sites sites(kernel, checks.sites);
  Variables variables(kernel, checks, compilation.insight.unwritten_buffers);
  for (Function* function : functions) {
    expose_addresses(*function);
    report_subscripts(*function, variables, sites);
    report_hazards(*function, sites);
    if (compilation.insight.has_huge_buffers) report_wrapped_offsets(*function, sites);
  }
  variables.find_escapes();
  for (Function* function : functions) report_bad_indices(*function, variables, sites);
  for (Function* function : functions) {
    unify_copies(*function, variables);
    expose_addresses(*function);
  }
  check_accesses(functions, variables, sites);
  for (Function* function : functions) {
    check_ordering(*function, sites);
    test_for_all_lanes(*function, sites);
    function->removeFnAttr(Attribute::SanitizeThread);
    function->removeFnAttr(Attribute::Memory);
  }
  compilation.program.checks = encode(checks);
}

void finish_checks(Compilation& compilation) {
  KernelModule& kernel = compilation.kernel;
  // The unchecked kernel has shown that it reads none of them.
  for (UnsetConstant& unset : kernel.unset_constants) unset.guarded = true;
  resolve_unset_constants(kernel);
  protocol::Checks checks = protocol::decode_checks(compilation.program.checks);
  Sites sites(kernel, checks.sites);
  for (Function* function : defined_functions(*kernel.module)) note_used_words(*function, sites);
  follow_marks(compilation, checks, sites);
  const auto is_steady = [&](const CallInst& access) {
    const protocol::Site& site = sites.site_of(access);
    return site.kind == AccessKind::load && site.variable != protocol::kAnyVariable &&
           !checks.variables[site.variable].usage.writes() && compilation.target.overlaps.empty();
  };
  for (Function* function : defined_functions(*kernel.module)) {
    end_endless_loops(*function, sites, is_steady);
    function->removeFnAttr(Attribute::SanitizeMemory);
  }
  StripDebugInfo(*kernel.module);
  compilation.program.checks = encode(checks);
}

}  // namespace ingot::compiler
