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

/// A texture or a tensor has its memory and then its descriptor.
void add_bindings(std::vector<protocol::Binding>& bindings, const protocol::Argument& argument) {
  if (argument.kind != protocol::ArgumentKind::sampler) bindings.push_back({.argument = argument});
  if (const std::uint32_t bytes = descriptor_bytes_of(argument)) {
    protocol::Argument& descriptor =
        bindings.emplace_back(protocol::Binding{argument, bytes}).argument;
    descriptor.writable = false;
    descriptor.reference = true;
    descriptor.element_bytes = bytes;
    descriptor.alignment = alignof(layouts::word);
  }
}

/// Null unless the code is specialized on what is bound there.
Value* known_word(IRBuilderBase& builder, ArrayRef<protocol::KnownResource> known,
                  std::uint32_t index) {
  const auto* found = std::ranges::find(known, index, &protocol::KnownResource::index);
  return found == known.end() ? nullptr : builder.getInt64(found->value);
}

/// The halves are stored apart, so that a known mode stays a constant.
void store_sampler(IRBuilderBase& builder, Value* descriptor, Value* known_mode, Value* address) {
  Type* half = builder.getInt32Ty();
  for (const unsigned index : {0, 1}) {
    Value* bits =
        index == 0 && known_mode
            ? builder.CreateTrunc(known_mode, half)
            : builder.CreateLoad(half, builder.CreateConstGEP1_32(half, descriptor, index));
    builder.CreateStore(bits, builder.CreateConstInBoundsGEP1_32(half, address, index));
  }
}

/// What a texture or a tensor holds. The record is a local, so that after inlining its uses see the
/// kernel's own pointer to the memory, and the format as a constant.
Value* create_handle(IRBuilderBase& builder, const protocol::Argument& argument,
                     ArrayRef<Value*> pointers, const protocol::KnownResources& known) {
  Type* word = builder.getInt64Ty();
  Value* format = builder.getInt64(0);
  if (argument.texture) {
    static_assert(offsetof(layouts::texture_layout, format) == 0);
    format = known_word(builder, known.formats, argument.index);
    if (!format) format = builder.CreateLoad(word, pointers.back());
  }
  AllocaInst* record = builder.CreateAlloca(ArrayType::get(word, sizeof(layouts::record) / 8));
  const auto store = [&](Value* value, std::size_t offset) {
    builder.CreateStore(value,
                        builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), record, offset));
  };
  store(pointers.front(), offsetof(layouts::record, memory));
  store(pointers.back(), offsetof(layouts::record, descriptor));
  store(format, offsetof(layouts::record, format));
  return record;
}

}  // namespace

void create_entry_point(KernelModule& kernel, Function& body, const Signature& signature,
                        const protocol::KnownResources& known,
                        function_ref<std::string(const clang::VarDecl&)> symbol_of) {
  Module& module = *kernel.module;
  for (const Parameter& parameter : signature.parameters) {
    if (parameter.present && parameter.argument.kind != protocol::ArgumentKind::builtin) {
      add_bindings(kernel.bindings, parameter.argument);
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
  const auto take_pointer = [&] {
    // The runtime checks both of these at each dispatch.
    const protocol::Argument& argument = kernel.bindings[next->getArgNo()].argument;
    next->addAttr(Attribute::getWithAlignment(module.getContext(), Align(argument.alignment)));
    if (argument.reference && argument.element_bytes > 0) {
      kernel.function->addDereferenceableParamAttr(next->getArgNo(), argument.element_bytes);
    }
    return next++;
  };
  for (const Parameter& parameter : signature.parameters) {
    const protocol::Argument& argument = parameter.argument;
    // The value goes to these places in memory, or else straight to the function's parameter.
    SmallVector<Value*, 1> addresses;
    Value** actual = nullptr;
    const auto add_place_in = [&](Value* storage) {
      addresses.push_back(builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), storage,
                                                             parameter.member_offset.value_or(0)));
    };
    if (!parameter.variables.empty()) {
      for (const clang::VarDecl* variable : parameter.variables) {
        if (Value* global = define_input(module, symbol_of(*variable))) add_place_in(global);
      }
    } else if (Value* storage = arguments[parameter.position]) {
      add_place_in(storage);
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
    } else if (argument.kind == protocol::ArgumentKind::sampler) {
      Value* descriptor = take_pointer();
      Value* mode = known_word(builder, known.sampler_modes, argument.index);
      for (Value* address : addresses) store_sampler(builder, descriptor, mode, address);
    } else if (argument.texture || argument.tensor) {
      SmallVector<Value*, 2> own = {take_pointer()};
      if (descriptor_bytes_of(argument) != 0) own.push_back(take_pointer());
      pass(create_handle(builder, argument, own, known));
    } else {
      pass(take_pointer());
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
