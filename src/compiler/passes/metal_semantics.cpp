#include <llvm/IR/AttributeMask.h>
#include <llvm/IR/IntrinsicInst.h>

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

void adapt_call(CallInst& call, bool on_gpu) {
  call.removeFnAttr(Attribute::NoInline);
  call.removeFnAttr(Attribute::AlwaysInline);
  if (!isa<IntrinsicInst>(call)) drop_broken_promises(call);
  if (called_primitive(&call) == Primitive::on_gpu) {
    return replace(call, ConstantInt::getBool(call.getType(), on_gpu));
  }
  switch (call.getIntrinsicID()) {
    case Intrinsic::ptr_annotation: return replace(call, call.getArgOperand(0));
    case Intrinsic::var_annotation:
    case Intrinsic::invariant_start: call.eraseFromParent(); return;
    default: return;
  }
}

void adapt_function(Function& function, bool is_kernel_body, bool on_gpu) {
  for (CallInst* call : collect<CallInst>(function)) adapt_call(*call, on_gpu);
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
  const protocol::Target& target = compilation.target;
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
    adapt_function(*function, is_kernel_body, target.architecture == protocol::Architecture::cuda);
  }
  const std::uint32_t launched = target.shape.max_threads;
  limit_threadgroup_size(
      module, launched == 0 ? kernel.max_threads : std::min(launched, kernel.max_threads));
}

}  // namespace ingot::compiler
