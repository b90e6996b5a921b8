// SIMD-group functions. A kernel that has any runs one SIMD-group per vector.
#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/cpu/vectorize/transpose.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

Value* identities(Lanes& lanes, Combiner combiner, const Value* vector) {
  return lanes.builder.CreateVectorSplat(lanes.width,
                                         identity_of(combiner, vector->getType()->getScalarType()));
}

Value* scan(Lanes& lanes, Mask mask, CallInst& call, bool exclusive) {
  const Combiner combiner = combiner_of(call);
  Value* values = lanes.vector(call.getArgOperand(0));
  Value* neutral = identities(lanes, combiner, values);
  const auto shifted = [&](Value* vector, unsigned distance) {
    return permute(lanes.builder, vector, neutral, lanes.width, [&](unsigned lane) {
      return lane < distance ? lanes.width + lane : lane - distance;
    });
  };
  values = lanes.blend(mask, values, neutral);
  if (exclusive) values = shifted(values, 1);
  for (unsigned distance = 1; distance < lanes.width; distance *= 2) {
    values = combine(lanes.builder, combiner, values, shifted(values, distance));
  }
  return values;
}

/// The lane that each lane reads. It is a constant if the operand is.
Value* source_lanes(Lanes& lanes, Primitive primitive, Value* operand) {
  IRBuilder<>& builder = lanes.builder;
  Value* own = builder.CreateStepVector(operand->getType());
  const auto unless_outside = [&](Value* source) {
    return builder.CreateSelect(
        builder.CreateICmpULT(source, ConstantInt::get(source->getType(), lanes.width)), source,
        own);
  };
  switch (primitive) {
    case Primitive::shuffle_up: return unless_outside(builder.CreateSub(own, operand));
    case Primitive::shuffle_down: return unless_outside(builder.CreateAdd(own, operand));
    case Primitive::shuffle_xor:
      return builder.CreateAnd(builder.CreateXor(own, operand), lanes.width - 1);
    default: return builder.CreateAnd(operand, lanes.width - 1);
  }
}

Value* shuffle(Lanes& lanes, Mask mask, CallInst& call, Primitive primitive) {
  IRBuilder<>& builder = lanes.builder;
  Value* selector = call.getArgOperand(1);
  Value* values = builder.CreateFreeze(lanes.vector(call.getArgOperand(0)));
  values = lanes.blend(mask, values, Constant::getNullValue(values->getType()));
  if (lanes.analysis.is_uniform(&call)) {
    return builder.CreateExtractElement(values,
                                        builder.CreateAnd(lanes.scalar(selector), lanes.width - 1));
  }
  Value* sources = source_lanes(lanes, primitive, lanes.vector(selector));
  if (const auto* known = dyn_cast<Constant>(sources)) {
    return permute(builder, values, lanes.width, [&](unsigned lane) {
      const auto* source = dyn_cast_or_null<ConstantInt>(known->getAggregateElement(lane));
      return source ? static_cast<int>(source->getZExtValue()) : 0;
    });
  }

  // The values go in the middle of a buffer, so that a shift is one unaligned load.
  const unsigned bytes = 4 * lanes.width;
  Value* stored = byte_offset(builder, lanes.take_buffer(3 * bytes), bytes);
  builder.CreateAlignedStore(values, stored, Align(lanes.unit.register_bytes));
  if (lanes.analysis.is_uniform(selector) && primitive != Primitive::shuffle_xor) {
    Value* distance = builder.CreateAnd(lanes.scalar(selector), lanes.width - 1);
    if (primitive == Primitive::shuffle_up) distance = builder.CreateNeg(distance);
    Value* moved = builder.CreateAlignedLoad(
        values->getType(), builder.CreateGEP(call.getType(), stored, distance), Align(4));
    Value* own = builder.CreateStepVector(sources->getType());
    return builder.CreateSelect(builder.CreateICmpEQ(sources, own), values, moved);
  }
  sources = builder.CreateAnd(builder.CreateFreeze(sources), lanes.width - 1);
  return for_each_lane(lanes, lanes.all_lanes(), Unroll::if_full, call.getType(),
                       [&](LaneReader& reader) {
                         Value* source =
                             builder.CreateGEP(call.getType(), stored, reader.element(sources));
                         return builder.CreateLoad(call.getType(), source);
                       })
      .front();
}

}  // namespace

Value* reduce_lanes(Lanes& lanes, Mask mask, Combiner combiner, Value* vector) {
  Value* values = lanes.blend(mask, vector, identities(lanes, combiner, vector));
  for (unsigned half = lanes.width / 2; half > 1; half /= 2) {
    values =
        combine(lanes.builder, combiner,
                permute(lanes.builder, values, half, [](unsigned lane) { return lane; }),
                permute(lanes.builder, values, half, [&](unsigned lane) { return half + lane; }));
  }
  return combine(lanes.builder, combiner,
                 lanes.builder.CreateExtractElement(values, std::uint64_t{0}),
                 lanes.builder.CreateExtractElement(values, 1));
}

Value* emit_cross_lane(Lanes& lanes, Mask mask, CallInst& call, Primitive primitive) {
  switch (primitive) {
    case Primitive::ballot:
      return lanes.builder.CreateAnd(condition_bits(lanes, call.getArgOperand(0)), mask.bits);
    case Primitive::reduce:
      return reduce_lanes(lanes, mask, combiner_of(call), lanes.vector(call.getArgOperand(0)));
    case Primitive::inclusive_scan: return scan(lanes, mask, call, /*exclusive=*/false);
    case Primitive::exclusive_scan: return scan(lanes, mask, call, /*exclusive=*/true);
    default: return shuffle(lanes, mask, call, primitive);
  }
}

}  // namespace ingot::compiler
