#include "compiler/frontend/entry_point.hpp"

#include <llvm/IR/IRBuilder.h>

#include "compiler/frontend/builtin_arguments.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

Value* builtin_value(IRBuilderBase& builder, const Parameter& parameter, const Argument& formal) {
  const BuiltinArgument& builtin = *find_builtin_argument(parameter.argument.builtin);
  Type* type = builder.getIntNTy(parameter.component_bits);
  const auto component = [&](unsigned axis) {
    return builder.CreateTrunc(builtin.emit(builder, axis), type);
  };
  if (!formal.getType()->isPointerTy()) return component(0);

  // Clang passes a vector, being a class, in memory.
  AllocaInst* vector = builder.CreateAlloca(type, builder.getInt32(4));
  vector->setAlignment(Align(16));
  for (unsigned axis = 0; axis < parameter.components; ++axis) {
    builder.CreateStore(component(axis), builder.CreateConstInBoundsGEP1_32(type, vector, axis));
  }
  return vector;
}

/// Clang has promised the optimizer that a reference can be read, so an absent one needs a target.
Value* absent_value(Module& module, const protocol::Argument& argument) {
  LLVMContext& context = module.getContext();
  if (!argument.reference) return ConstantPointerNull::get(PointerType::getUnqual(context));
  auto* type = ArrayType::get(Type::getInt8Ty(context), argument.element_bytes);
  auto* zeros = new GlobalVariable(module, type, /*isConstant=*/true, GlobalValue::PrivateLinkage,
                                   Constant::getNullValue(type), "absent");
  zeros->setAlignment(Align(argument.alignment));
  return zeros;
}

}  // namespace

void create_entry_point(KernelModule& kernel, Function& body, const Signature& signature) {
  Module& module = *kernel.module;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.present && parameter.argument.kind != protocol::ArgumentKind::builtin) {
      kernel.bindings.push_back({.argument = parameter.argument});
    }
  }
  IRBuilder<> builder(module.getContext());
  const SmallVector<Type*> pointers(kernel.bindings.size(), builder.getPtrTy());
  kernel.function = Function::Create(FunctionType::get(builder.getVoidTy(), pointers, false),
                                     GlobalValue::ExternalLinkage, "ingot.thread", module);
  kernel.function->setConvergent();
  kernel.function->setDoesNotThrow();
  kernel.max_threads = signature.max_threads;
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", kernel.function));

  SmallVector<Value*> arguments;
  Argument* next = kernel.function->arg_begin();
  for (const auto [parameter, formal] : zip_equal(signature.parameters, body.args())) {
    const protocol::Argument& argument = parameter.argument;
    if (argument.kind == protocol::ArgumentKind::builtin) {
      arguments.push_back(builtin_value(builder, parameter, formal));
    } else if (!parameter.present) {
      arguments.push_back(absent_value(module, argument));
    } else {
      // The runtime checks both of these at each dispatch.
      next->addAttr(Attribute::getWithAlignment(module.getContext(), Align(argument.alignment)));
      if (argument.reference && argument.element_bytes > 0) {
        kernel.function->addDereferenceableParamAttr(next->getArgNo(), argument.element_bytes);
      }
      arguments.push_back(next++);
    }
  }
  builder.CreateCall(&body, arguments)->setAttributes(body.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace ingot::compiler
