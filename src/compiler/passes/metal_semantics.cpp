#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cuda/warpgroups.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// What Clang promises of a parameter or a result, and kernels do not keep to. Passing a variable
/// that only some lanes have set is harmless on a GPU, and so is a reference to what lies outside
/// its buffer or off its alignment. `noalias` would let accesses cross a barrier, and on a method
/// it is the front end's own marker.
AttributeMask broken_promises(AttributeSet attributes) {
  AttributeMask mask;
  for (const auto kind : {Attribute::NoUndef, Attribute::NoAlias, Attribute::NonNull,
                          Attribute::Dereferenceable, Attribute::DereferenceableOrNull}) {
    mask.addAttribute(kind);
  }
  if (!attributes.hasAttribute(Attribute::ByVal)) mask.addAttribute(Attribute::Alignment);
  return mask;
}

/// For a function or a call.
void drop_broken_promises(auto& holder) {
  for (const unsigned index : seq<unsigned>(holder.arg_size())) {
    holder.removeParamAttrs(index, broken_promises(holder.getAttributes().getParamAttrs(index)));
  }
  holder.removeRetAttrs(broken_promises({}));
}

/// The answer, if the call asks what the code is compiled for.
std::optional<bool> answer_to(const CallInst& call, Compilation& compilation) {
  const std::optional<Primitive> primitive = called_primitive(&call);
  if (primitive == Primitive::on_gpu) return compilation.traits.is_gpu;
  if (primitive == Primitive::has_tensor_cores) return compilation.traits.has_tensor_cores;
  if (primitive == Primitive::has_warpgroups) return compilation.traits.has_warpgroups;
  if (primitive == Primitive::has_pair_products || primitive == Primitive::has_matrix_unit) {
    // Only the vectorizer knows those instructions, and the sanitizer follows plain arithmetic.
    return !compilation.target.checked && !compilation.insight.is_debugged &&
           compilation.machine().has_feature(
               primitive == Primitive::has_matrix_unit ? "amx-bf16" : "avx512bf16");
  }
  if (primitive == Primitive::is_checked) return compilation.target.checked;
  return std::nullopt;
}

void adapt_call(CallInst& call, Compilation& compilation) {
  call.removeFnAttr(Attribute::NoInline);
  call.removeFnAttr(Attribute::AlwaysInline);
  if (!isa<IntrinsicInst>(call)) drop_broken_promises(call);
  if (const std::optional<bool> answer = answer_to(call, compilation)) {
    return replace(call, ConstantInt::getBool(call.getType(), *answer));
  }
  switch (call.getIntrinsicID()) {
    case Intrinsic::ptr_annotation: return replace(call, call.getArgOperand(0));
    case Intrinsic::var_annotation:
    case Intrinsic::invariant_start: call.eraseFromParent(); return;
    default: return;
  }
}

void adapt_function(Function& function, bool is_kernel_body, Compilation& compilation) {
  for (CallInst* call : collect<CallInst>(function)) adapt_call(*call, compilation);
  // Shipped kernels read through null and ignore the result, which must not make them unreachable.
  function.addFnAttr(Attribute::NullPointerIsValid);
  if (is_kernel(function)) return;
  drop_broken_promises(function);
  function.setLinkage(GlobalValue::InternalLinkage);
  function.setComdat(nullptr);
  function.removeFnAttr("target-features");
  // Inlining is Ingot's to decide, but for `noinline`.
  function.removeFnAttr(Attribute::OptimizeNone);
  function.removeFnAttr(Attribute::AlwaysInline);
  if (is_kernel_body || function.getReturnType()->isPointerTy() || function.isVarArg()) {
    function.removeFnAttr(Attribute::NoInline);
  }
}

void adapt_global(GlobalVariable& global) {
  global.setComdat(nullptr);
  if (is_threadgroup_variable(&global)) {
    // Other threads write it, which the optimizer assumes only of something external.
    global.setInitializer(nullptr);
    global.setConstant(false);
  }
  global.setLinkage(global.isDeclaration() ? GlobalValue::ExternalLinkage
                                           : GlobalValue::InternalLinkage);
}

}  // namespace

void apply_metal_semantics(Compilation& compilation) {
  const KernelModule& kernel = compilation.kernel;
  Module& module = *kernel.module;
  for (const char* name : {"llvm.global.annotations", "llvm.used", "llvm.compiler.used"}) {
    if (GlobalVariable* list = module.getNamedGlobal(name)) list->eraseFromParent();
  }
  // Clang takes any null for one in NVPTX's shared space, and casts it there from address space 0.
  auto* null = ConstantPointerNull::get(PointerType::getUnqual(module.getContext()));
  ConstantExpr::getAddrSpaceCast(null, null->getType())->replaceAllUsesWith(null);
  for (GlobalVariable& global : module.globals()) {
    if (!global.hasAppendingLinkage()) adapt_global(global);
  }
  for (Function* function : defined_functions(module)) {
    const bool is_kernel_body = any_of(
        calls_of(*function), [](const CallInst* call) { return is_kernel(*call->getFunction()); });
    adapt_function(*function, is_kernel_body, compilation);
  }
  create_workspace(compilation);
  take_sums_by_value(module);
  limit_threadgroup_size(module, std::min(compilation.traits.most_threads, kernel.max_threads));
}

}  // namespace ingot::compiler
