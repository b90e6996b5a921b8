#include "compiler/cpu/vectorize/calls.hpp"

#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// The code generator would call a library to move a bfloat.
Type* passed_type(Type* type) {
  return type->getScalarType()->isBFloatTy()
             ? type->getWithNewType(Type::getInt16Ty(type->getContext()))
             : type;
}

Value* as_passed(Lanes& lanes, Value* value) {
  return lanes.builder.CreateBitCast(value, passed_type(value->getType()));
}

/// Where each member of a result lies, and after those, its size.
SmallVector<std::uint64_t> result_offsets(const Lanes& lanes, Type* result) {
  SmallVector<std::uint64_t> offsets = {0};
  for (Type* leaf : leaves_of(result)) {
    const std::uint64_t bytes =
        lanes.step().getDataLayout().getTypeStoreSize(lanes.vector_type(leaf));
    offsets.push_back(alignTo(offsets.back() + bytes, lanes.unit.register_bytes));
  }
  return offsets;
}

FunctionSet functions_calling(Module& module, Primitive primitive) {
  return functions_reaching(module, [&](Instruction& instruction) {
    return called_primitive(&instruction) == primitive;
  });
}

}  // namespace

StepFunctions::StepFunctions(Module& module, const KernelLanes& shapes, unsigned width)
    : shapes_(shapes),
      waiting_(functions_calling(module, Primitive::threadgroup_barrier)),
      yielding_(functions_calling(module, Primitive::yield)) {
  for (Function* thread : defined_functions(module)) {
    SmallVector<Type*> parameters;
    for (const Argument& parameter : thread->args()) {
      for (Type* leaf : leaves_of(parameter.getType())) {
        parameters.push_back(
            passed_type(is_scalar(parameter) ? leaf : FixedVectorType::get(leaf, width)));
      }
    }
    LLVMContext& context = module.getContext();
    if (!thread->getReturnType()->isVoidTy()) parameters.push_back(PointerType::getUnqual(context));
    Function* step =
        Function::Create(FunctionType::get(Type::getInt32Ty(context), parameters, false),
                         GlobalValue::ExternalLinkage, "", module);
    step->addFnAttrs(AttrBuilder(context, thread->getAttributes().getFnAttrs()));
    step->removeFnAttr(Attribute::Convergent);
    steps_[thread] = step;
  }
}

bool StepFunctions::is_scalar(const Argument& parameter) const {
  return !shapes_.shape(parameter).is_varying();
}

void StepFunctions::receive(Lanes& lanes, Function& thread) const {
  Argument* next = of(thread).arg_begin();
  for (Argument& parameter : thread.args()) {
    Parts parts;
    for (Type* leaf : leaves_of(parameter.getType())) {
      parts.push_back(lanes.builder.CreateBitCast(
          next++, is_scalar(parameter) ? leaf : lanes.vector_type(leaf)));
    }
    if (is_scalar(parameter)) {
      lanes.define_scalar(&parameter, lanes.join(parameter.getType(), parts));
    } else {
      lanes.define(&parameter, parts);
    }
  }
}

Parts StepFunctions::emit_call(Lanes& lanes, Mask mask, CallInst& call) const {
  IRBuilder<>& builder = lanes.builder;
  Function& callee = *callee_of(&call);
  SmallVector<Value*> arguments;
  for (const auto [parameter, argument] : zip_equal(callee.args(), call.args())) {
    for (Value* part :
         is_scalar(parameter) ? lanes.split(lanes.scalar(argument)) : lanes.parts(argument)) {
      arguments.push_back(as_passed(lanes, part));
    }
  }
  const auto argument = [&](StepArgument which) -> Value*& {
    return arguments[position_of(which)];
  };
  argument(StepArgument::mask) = builder.CreateZExt(mask.bits, builder.getInt32Ty());
  argument(StepArgument::private_memory) = byte_offset(
      builder, argument(StepArgument::private_memory), fact(*call.getFunction(), kPrivateBytes));
  argument(StepArgument::state) = builder.getInt32(kStart);
  const SmallVector<std::uint64_t> offsets = result_offsets(lanes, call.getType());
  if (!call.getType()->isVoidTy()) arguments.push_back(lanes.take_buffer(offsets.back()));

  if (!waiting_.contains(&callee) && !yielding_.contains(&callee)) {
    builder.CreateCall(&of(callee), arguments);
  } else {
    BasicBlock* before = builder.GetInsertBlock();
    BasicBlock* again = lanes.create_block();
    BasicBlock* stopped = lanes.create_block();
    BasicBlock* finished = lanes.create_block();
    builder.CreateBr(again);
    builder.SetInsertPoint(again);
    PHINode* state = builder.CreatePHI(builder.getInt32Ty(), 2);
    state->addIncoming(std::exchange(argument(StepArgument::state), state), before);
    Value* next = builder.CreateCall(&of(callee), arguments);
    builder.CreateCondBr(builder.CreateICmpEQ(next, builder.getInt32(kFinished)), finished,
                         stopped);
    builder.SetInsertPoint(stopped);
    Value* has_yielded = yielding_.contains(&callee)
                             ? builder.CreateIsNotNull(builder.CreateAnd(next, kYielded))
                             : builder.getFalse();
    const auto stop = [&](Primitive primitive) {
      emit_stop(lanes, primitive);
      return Parts();
    };
    lanes.choose(
        has_yielded, [&] { return stop(Primitive::yield); },
        [&] { return stop(Primitive::threadgroup_barrier); });
    state->addIncoming(next, builder.GetInsertBlock());
    builder.CreateBr(again);
    builder.SetInsertPoint(finished);
  }

  Parts result;
  for (const auto [leaf, offset] : zip_first(leaves_of(call.getType()), offsets)) {
    Value* part = builder.CreateAlignedLoad(passed_type(lanes.vector_type(leaf)),
                                            byte_offset(builder, arguments.back(), offset),
                                            Align(lanes.unit.register_bytes));
    result.push_back(builder.CreateBitCast(part, lanes.vector_type(leaf)));
  }
  return result;
}

void StepFunctions::emit_return(Lanes& lanes, ReturnInst& end) {
  Value* result = end.getReturnValue();
  if (!result) return;
  Value* buffer = std::prev(lanes.step().arg_end());
  for (const auto [part, offset] :
       zip_first(lanes.parts(result), result_offsets(lanes, result->getType()))) {
    lanes.builder.CreateAlignedStore(as_passed(lanes, part),
                                     byte_offset(lanes.builder, buffer, offset),
                                     Align(lanes.unit.register_bytes));
  }
}

void emit_stop(Lanes& lanes, Primitive primitive) {
  // Other SIMD-groups use the same stack meanwhile.
  lanes.release_tables();
  SmallVector<Value*, 1> flags;
  if (primitive == Primitive::threadgroup_barrier) flags.push_back(lanes.builder.getInt32(0));
  create_primitive_call(lanes.builder, primitive, lanes.builder.getVoidTy(), flags);
}

}  // namespace ingot::compiler
