#include "compiler/frontend/entry_point.hpp"

#include <llvm/IR/IRBuilder.h>

#include "compiler/frontend/builtin_arguments.hpp"
#include "compiler/ir/primitives.hpp"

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

/// Clang has only declared the variable, and not even that if no code that it emitted reads it. It
/// becomes a mutable global, of which a later pass gives each thread its own copy.
Value* define_input(Module& module, StringRef symbol) {
  GlobalVariable* global = module.getNamedGlobal(symbol);
  if (!global) return nullptr;
  global->setInitializer(Constant::getNullValue(global->getValueType()));
  global->setConstant(false);
  global->setLinkage(GlobalValue::InternalLinkage);
  return global;
}

/// Other program-scope variables may be computed from the inputs, so their initializers have to run
/// here, and not at the very start as they otherwise do.
void run_initializers(IRBuilderBase& builder, Module& module) {
  GlobalVariable* list = module.getNamedGlobal("llvm.global_ctors");
  if (!list) return;
  for (Value* entry : list->getInitializer()->operands()) {
    builder.CreateCall(cast<Function>(cast<Constant>(entry)->getAggregateElement(1)));
  }
  list->eraseFromParent();
}

/// The threads share the work, each copying every nth word from a constant.
void copy_initializer(IRBuilderBase& builder, GlobalVariable& variable) {
  Module& module = *variable.getParent();
  auto* values = new GlobalVariable(module, variable.getValueType(), /*isConstant=*/true,
                                    GlobalValue::PrivateLinkage, variable.getInitializer(),
                                    variable.getName() + ".initial");
  values->setAlignment(variable.getAlign());
  const std::uint64_t bytes = module.getDataLayout().getTypeAllocSize(variable.getValueType());
  const Align step = commonAlignment(std::min(variable.getAlign().valueOrOne(), Align(4)), bytes);
  Type* word = builder.getIntNTy(8 * step.value());

  Value* first = create_geometry_call(builder, Primitive::thread_index);
  Value* threads = create_thread_count(builder);
  BasicBlock* before = builder.GetInsertBlock();
  const auto new_block = [&] {
    return BasicBlock::Create(module.getContext(), "", before->getParent());
  };
  BasicBlock *test = new_block(), *copy = new_block(), *after = new_block();
  builder.CreateBr(test);
  builder.SetInsertPoint(test);
  PHINode* index = builder.CreatePHI(first->getType(), 2);
  index->addIncoming(first, before);
  builder.CreateCondBr(builder.CreateICmpULT(index, builder.getInt32(bytes / step.value())), copy,
                       after);
  builder.SetInsertPoint(copy);
  Value* value = builder.CreateAlignedLoad(word, builder.CreateGEP(word, values, index), step);
  builder.CreateAlignedStore(value, builder.CreateGEP(word, &variable, index), step);
  index->addIncoming(builder.CreateNUWAdd(index, threads), copy);
  builder.CreateBr(test);
  builder.SetInsertPoint(after);
}

/// All threads are still together at the start, so a barrier is safe here wherever the variables
/// are declared.
void initialize_threadgroup_variables(IRBuilderBase& builder, Module& module) {
  SmallVector<GlobalVariable*> initialized;
  for (GlobalVariable& global : module.globals()) {
    if (global.getSection() != kInitializedThreadgroupSection) continue;
    global.setSection(kThreadgroupSection);
    if (!global.use_empty()) initialized.push_back(&global);
  }
  if (initialized.empty()) return;
  for (GlobalVariable* variable : initialized) copy_initializer(builder, *variable);
  constexpr unsigned kThreadgroupMemoryFlag = 2;
  create_primitive_call(builder, Primitive::threadgroup_barrier, builder.getVoidTy(),
                        {builder.getInt32(kThreadgroupMemoryFlag)});
}

}  // namespace

void create_entry_point(KernelModule& kernel, Function& body, const Signature& signature,
                        function_ref<std::string(const clang::VarDecl&)> symbol_of) {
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
    // The value goes to these places in memory, or else straight to the function's parameter.
    SmallVector<Value*, 1> addresses;
    Value** actual = nullptr;
    if (!parameter.variables.empty()) {
      for (const clang::VarDecl* variable : parameter.variables) {
        if (Value* global = define_input(module, symbol_of(*variable))) addresses.push_back(global);
      }
    } else if (Value* storage = arguments[parameter.position]) {
      addresses.push_back(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), storage,
                                                             parameter.member_offset.value_or(0)));
    } else {
      actual = &arguments[parameter.position];
    }
    const auto pass = [&](Value* value) {
      for (Value* address : addresses) builder.CreateStore(value, address);
      if (actual) *actual = value;
    };
    if (argument.kind == protocol::ArgumentKind::builtin) {
      for (Value* address : addresses) store_builtin(builder, parameter, address);
      if (actual) *actual = builtin_component(builder, parameter, 0);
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
  if (any_of(signature.parameters, [](const Parameter& each) { return !each.variables.empty(); })) {
    run_initializers(builder, module);
  }
  initialize_threadgroup_variables(builder, module);
  builder.CreateCall(&body, arguments)->setAttributes(body.getAttributes());
  builder.CreateRetVoid();
}

}  // namespace ingot::compiler
