// Calls of the sanitizer. Each is one call for the whole SIMD-group.
#include "protocol/checks.hpp"

#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/rows.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::CheckedBlock;
namespace {

void call_sanitizer(Lanes& lanes, Mask mask, CallInst& call, std::size_t routine,
                    ArrayRef<Value*> operands) {
  IRBuilder<>& builder = lanes.builder;
  Function& step = *builder.GetInsertBlock()->getParent();
  const auto field = [&](std::size_t offset) {
    return load_invariant(builder, builder.getPtrTy(), argument_of(step, StepArgument::block),
                          offset);
  };
  SmallVector<Value*> arguments = {field(offsetof(CheckedBlock, checker)), call.getArgOperand(0),
                                   argument_of(step, StepArgument::first_index), mask.bits};
  append_range(arguments, operands);
  SmallVector<Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  builder
      .CreateCall(FunctionType::get(builder.getVoidTy(), types, false), field(routine), arguments)
      ->setDoesNotThrow();
}

}  // namespace

Parts emit_check(Lanes& lanes, Mask mask, CallInst& call) {
  IRBuilder<>& builder = lanes.builder;
  if (called_primitive(&call) == Primitive::checked_event) {
    Value* flags =
        builder.CreateExtractElement(lanes.vector(call.getArgOperand(1)), lanes.first_active(mask));
    call_sanitizer(lanes, mask, call, offsetof(CheckedBlock, event), {flags});
    return {};
  }

  const Align alignment(lanes.unit.register_bytes);
  const auto buffer_for = [&](Type* type) {
    return lanes.take_buffer(call.getDataLayout().getTypeStoreSize(type) * lanes.width);
  };
  Value* pointers = buffer_for(builder.getInt64Ty());
  builder.CreateAlignedStore(lanes.vector(call.getArgOperand(2)), pointers, alignment);
  Value* stored = call.arg_size() > 3 ? call.getArgOperand(3) : nullptr;
  Type* type = stored ? stored->getType() : call.getType();
  Value* values = type->isVoidTy() ? pointers : buffer_for(type);
  if (stored) builder.CreateAlignedStore(rows_of(lanes, stored), values, alignment);
  call_sanitizer(lanes, mask, call, offsetof(CheckedBlock, access), {pointers, values});
  if (call.getType()->isVoidTy()) return {};

  if (lanes.analysis.is_uniform(&call)) {
    Value* slot = builder.CreateMul(lanes.first_active(mask),
                                    builder.getInt32(call.getDataLayout().getTypeStoreSize(type)));
    return {builder.CreateAlignedLoad(type, builder.CreatePtrAdd(values, slot), Align(1))};
  }
  const unsigned members = leaves_of(type).size();
  Value* rows = builder.CreateAlignedLoad(
      FixedVectorType::get(type->getScalarType(), members * lanes.width), values, alignment);
  return parts_of(lanes, rows, members);
}

}  // namespace ingot::compiler
