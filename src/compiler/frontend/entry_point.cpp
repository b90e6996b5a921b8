#include "compiler/frontend/entry_point.hpp"

#include <llvm/IR/IRBuilder.h>

#include "compiler/frontend/builtin_arguments.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

Value* builtin_component(IRBuilderBase& builder, const Parameter& parameter, unsigned axis) {
  const BuiltinArgument& builtin = *find_builtin_argument(parameter.argument.builtin);
  return builder.CreateTrunc(builtin.emit(builder, axis),
                             builder.getIntNTy(parameter.component_bits));
}

void store_builtin(IRBuilderBase& builder, const Parameter& parameter, Value* address) {
  for (unsigned axis = 0; axis < parameter.components; ++axis) {
    Value* component = builtin_component(builder, parameter, axis);
    builder.CreateStore(component,
                        builder.CreateConstInBoundsGEP1_32(component->getType(), address, axis));
  }
}

/// Clang passes a class, which a vector is too, in memory. Null for any other parameter.
Value* create_storage(IRBuilderBase& builder, const Argument& formal) {
  if (!formal.hasByValAttr()) return nullptr;
  AllocaInst* storage = builder.CreateAlloca(formal.getParamByValType());
  storage->setAlignment(std::max(storage->getAlign(), formal.getParamAlign().valueOrOne()));
  return storage;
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
  for (const Argument& formal : body.args()) arguments.push_back(create_storage(builder, formal));
  Argument* next = kernel.function->arg_begin();
  for (const Parameter& parameter : signature.parameters) {
    const protocol::Argument& argument = parameter.argument;
    Value*& actual = arguments[parameter.position];
    Value* address = parameter.member_offset
                         ? builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), actual,
                                                              *parameter.member_offset)
                         : actual;
    const auto pass = [&](Value* value) {
      if (address) {
        builder.CreateStore(value, address);
      } else {
        actual = value;
      }
    };
    if (argument.kind == protocol::ArgumentKind::builtin) {
      if (address) {
        store_builtin(builder, parameter, address);
      } else {
        actual = builtin_component(builder, parameter, 0);
      }
    } else if (!parameter.present) {
      pass(absent_value(module, argument));
    } else {
      // The runtime checks both of these at each dispatch.
      next->addAttr(Attribute::getWithAlignment(module.getContext(), Align(argument.alignment)));
      if (argument.reference && argument.element_bytes > 0) {
        kernel.function->addDereferenceableParamAttr(next->getArgNo(), argument.element_bytes);
      }
      pass(next++);
    }
  }
  builder.CreateCall(&body, arguments)->setAttributes(body.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace ingot::compiler
