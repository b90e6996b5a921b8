#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void wrap_shift_count(Instruction& shift) {
  IRBuilder<> builder(&shift);
  const unsigned bits = shift.getType()->getScalarSizeInBits();
  if (!isPowerOf2_32(bits)) return;
  shift.setOperand(1, builder.CreateAnd(shift.getOperand(1), bits - 1));
}

void adapt_instruction(Instruction& instruction, bool on_gpu) {
  if (instruction.isShift()) return wrap_shift_count(instruction);
  auto* call = dyn_cast<CallInst>(&instruction);
  if (!call) return;
  call->removeFnAttr(Attribute::NoInline);
  // Passing a variable that only some lanes have set is harmless on a GPU.
  for (unsigned index = 0; index < call->arg_size(); ++index) {
    call->removeParamAttr(index, Attribute::NoUndef);
    call->removeParamAttr(index, Attribute::NoAlias);
  }
  call->removeRetAttr(Attribute::NoUndef);
  if (called_primitive(call) == Primitive::on_gpu) {
    return replace(*call, ConstantInt::getBool(call->getType(), on_gpu));
  }
  switch (call->getIntrinsicID()) {
    case Intrinsic::ptr_annotation: return replace(*call, call->getArgOperand(0));
    case Intrinsic::var_annotation:
    case Intrinsic::invariant_start: call->eraseFromParent(); return;
    default: return;
  }
}

void adapt_function(Function& function, const KernelModule& kernel, bool on_gpu) {
  for (Instruction* instruction : collect(function)) adapt_instruction(*instruction, on_gpu);
  for (Argument& argument : function.args()) {
    argument.removeAttr(Attribute::NoUndef);
    // It would let accesses cross a barrier, and on a method it is the front end's own marker.
    argument.removeAttr(Attribute::NoAlias);
  }
  function.removeRetAttr(Attribute::NoUndef);
  // Shipped kernels read through null and ignore the result, which must not make them unreachable.
  function.addFnAttr(Attribute::NullPointerIsValid);
  if (&function == kernel.function) return;
  function.setLinkage(GlobalValue::InternalLinkage);
  function.setComdat(nullptr);
  function.removeFnAttr(Attribute::OptimizeNone);
  function.removeFnAttr(Attribute::NoInline);
  function.addFnAttr(Attribute::AlwaysInline);
}

void adapt_global(GlobalVariable& global) {
  global.setComdat(nullptr);
  if (global.getSection() == kThreadgroupSection) {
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
  const protocol::Architecture architecture = compilation.target.architecture;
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
  for (Function& function : module) {
    if (function.isDeclaration()) continue;
    adapt_function(function, kernel, architecture == protocol::Architecture::cuda);
  }
  describe_primitives(module);
}

}  // namespace ingot::compiler
