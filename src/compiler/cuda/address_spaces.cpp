#include "compiler/cuda/address_spaces.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/bounds/bounds.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

unsigned space_of(const Value* object, const Compilation& compilation) {
  if (compilation.kernel.is_threadgroup_memory(object)) return NVPTXAS::ADDRESS_SPACE_SHARED;
  if (isa<AllocaInst>(object)) return NVPTXAS::ADDRESS_SPACE_LOCAL;
  const protocol::Binding* binding = compilation.kernel.binding_of(object);
  return binding && inline_bytes_of(*binding, compilation.target) == 0
             ? NVPTXAS::ADDRESS_SPACE_GLOBAL
             : NVPTXAS::ADDRESS_SPACE_GENERIC;
}

void assign(Value& pointer, unsigned space) {
  auto* call = dyn_cast<CallInst>(&pointer);
  IRBuilder<> builder(call ? call : start_of(*cast<Argument>(pointer).getParent()));
  const auto in_space = [&](Value* generic) {
    return builder.CreateAddrSpaceCast(generic, builder.getPtrTy(space));
  };
  if (!call) {
    Value* specific = in_space(&pointer);
    return pointer.replaceUsesWithIf(builder.CreateAddrSpaceCast(specific, pointer.getType()),
                                     [&](const Use& use) { return use.getUser() != specific; });
  }
  Bounds bounds = *bounds_in(call);
  for (Value** limit : {&bounds.begin, &bounds.end}) *limit = in_space(*limit);
  Value* bounded = create_bounded(builder, in_space(call->getArgOperand(0)), bounds);
  replace(*call, builder.CreateAddrSpaceCast(bounded, call->getType()));
}

/// The code generator finds the space of a variable by itself, but LLVM's other passes do not.
void hide_constant_bases(Function& function, bool hides_variables) {
  for (GetElementPtrInst* element : collect<GetElementPtrInst>(function)) {
    auto* base = dyn_cast<Constant>(element->getPointerOperand());
    if (!base || base->getType()->getPointerAddressSpace() != NVPTXAS::ADDRESS_SPACE_GENERIC)
      continue;
    const auto* variable = dyn_cast<GlobalVariable>(getUnderlyingObject(base));
    if (variable && (!hides_variables || variable->getAddressSpace() != 0)) continue;
    element->setOperand(0, new FreezeInst(base, "", element->getIterator()));
  }
}

}  // namespace

void infer_address_spaces(Compilation& compilation) {
  const auto hide = [](Function& function, FunctionAnalysisManager& /*analyses*/) {
    hide_constant_bases(function, /*hides_variables=*/true);
  };
  compilation.optimizer.run(compilation.module(), "function(early-cse,hide,infer-address-spaces)",
                            {{"hide", hide}});
}

void hide_fixed_addresses(Function& function) {
  hide_constant_bases(function, /*hides_variables=*/false);
}

void assign_address_spaces(Compilation& compilation) {
  Origins origins;
  SmallVector<std::pair<Value*, unsigned>> found;
  const auto examine = [&](Value& pointer) {
    const Origins::Objects& objects = origins.of(&pointer);
    if (objects.known.empty()) return;
    const unsigned space = space_of(objects.known.front(), compilation);
    // Null would not survive the way into a small space and back.
    const bool is_kept = space == NVPTXAS::ADDRESS_SPACE_GLOBAL || !objects.has_null;
    if (space != NVPTXAS::ADDRESS_SPACE_GENERIC && is_kept &&
        objects.are_all(
            [&](const Value* other) { return space_of(other, compilation) == space; })) {
      found.emplace_back(&pointer, space);
    }
  };
  for (Function* function : defined_functions(compilation.module())) {
    for (Argument& parameter : function->args()) {
      if (parameter.getType()->isPointerTy() && !is_kernel(*function)) examine(parameter);
    }
    for (Instruction& instruction : instructions(*function)) {
      if (bounds_in(&instruction)) examine(instruction);
    }
  }
  for (const auto [pointer, space] : found) assign(*pointer, space);
}

}  // namespace ingot::compiler
