// Calls of the sanitizer. Each is one call for the whole SIMD-group.
#include "protocol/checks.hpp"

#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/rows.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::CheckedBlock;
using protocol::LanePointers;
namespace {

/// The longest runs in which a shape's offsets rise evenly, by the same step in each.
unsigned even_run(const LaneShape& shape, unsigned width) {
  constexpr unsigned kShortestRun = 4;
  const std::int64_t stride = shape.offset(1) - shape.offset(0);
  for (unsigned run = shape.run; run >= kShortestRun && isInt<32>(stride); run /= 2) {
    if (all_of(seq(width), [&](unsigned lane) {
          return lane % run == 0 || shape.offset(lane) - shape.offset(lane - 1) == stride;
        })) {
      return run;
    }
  }
  return 1;
}

/// Fills in a `LanePointers`.
Value* pass_pointers(Lanes& lanes, Value* original) {
  IRBuilder<>& builder = lanes.builder;
  Value* record = lanes.take_buffer(sizeof(LanePointers));
  const auto put = [&](std::size_t offset, Value* value) {
    builder.CreateAlignedStore(value, byte_offset(builder, record, offset), Align(4));
  };
  const auto pass = [&](unsigned run, std::int64_t stride) {
    put(offsetof(LanePointers, run_bits), builder.getInt32(Log2_32(run)));
    put(offsetof(LanePointers, stride), ConstantInt::getSigned(builder.getInt32Ty(), stride));
    if (run == 1) put(offsetof(LanePointers, leaders), lanes.vector(original));
    for (unsigned index = 0; run > 1 && index < lanes.width / run; ++index) {
      put(offsetof(LanePointers, leaders) + index * sizeof(std::uint64_t),
          LaneReader(lanes, builder.getInt32(index * run), LaneReader::Depth::patterns)(original));
    }
    return Parts();
  };
  const LaneShape shape = lanes.analysis.shape(original);
  const unsigned run = even_run(shape, lanes.width);
  lanes.choose(
      run > 1 ? check_shape(lanes, original) : builder.getFalse(),
      [&] { return pass(run, shape.offset(1) - shape.offset(0)); }, [&] { return pass(1, 0); });
  return record;
}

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
  Value* pointers = pass_pointers(lanes, call.getArgOperand(2));
  Value* stored = call.arg_size() > 3 ? call.getArgOperand(3) : nullptr;
  Type* type = stored ? stored->getType() : call.getType();
  Value* values =
      type->isVoidTy()
          ? pointers
          : lanes.take_buffer(call.getDataLayout().getTypeStoreSize(type) * lanes.width);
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
