// LLVM would fold `undef` into whatever suits it. The result of a call stays what it is through
// all optimization, and goes away with the last use that could see it.
#include <llvm/IR/DebugProgramInstruction.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/sanitize/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Whether the next thing that happens to the local is that all of it is written.
bool has_initializer(AllocaInst& local, Instruction& declaration) {
  for (Instruction* next = &declaration; next; next = next->getNextNode()) {
    for (const Use& use : next->operands()) {
      if (use != &local) continue;
      if (const auto* call = dyn_cast<CallInst>(next);
          call && call->hasStructRetAttr() && use.getOperandNo() == 0)
        return true;
      const auto extent = extent_of(use);
      return extent && extent->kind == AccessKind::store && extent->size == size_of(local);
    }
  }
  return false;
}

}  // namespace

void mark_unset_locals(const KernelModule& kernel, Function& function) {
  SmallVector<std::pair<Instruction*, const DbgVariableRecord*>> declarations;
  for (Instruction& next : instructions(function)) {
    for (const DbgVariableRecord& record : filterDbgVars(next.getDbgRecordRange()))
      declarations.emplace_back(&next, &record);
  }
  for (const auto [declaration, found] : declarations) {
    const DbgVariableRecord& record = *found;
    auto* local = dyn_cast_or_null<AllocaInst>(record.getVariableLocationOp(0));
    DILocalVariable* variable = record.getVariable();
    // A pointer that may be unset would hide which variable it leads to.
    if (!local || variable->isParameter() || !record.isDbgDeclare() ||
        local->getAllocatedType()->isPointerTy() || size_of(*local) == 0 ||
        !kernel.source_line(variable->getFilename(), variable->getLine()) ||
        has_initializer(*local, *declaration))
      continue;
    IRBuilder<> builder(declaration);
    Type* type = local->getAllocatedType();
    const bool is_scalar = type->isIntegerTy() || type->isFloatingPointTy();
    CallInst* unset =
        create_primitive_call(builder, Primitive::unset, is_scalar ? type : builder.getInt8Ty(), {},
                              Twine(kernel.module->size()));
    unset->getCalledFunction()->setMetadata(kUnsetVariable, variable);
    if (is_scalar) {
      builder.CreateStore(unset, local);
    } else {
      builder.CreateMemSet(local, unset, size_of(*local), local->getAlign());
    }
  }
}

}  // namespace ingot::compiler
