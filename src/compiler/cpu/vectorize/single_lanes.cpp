#include "compiler/cpu/vectorize/single_lanes.hpp"

#include <llvm/IR/Module.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

/// A vector of bits is packed in memory, so it cannot be indexed there.
Type* stored_type(Type* leaf) {
  if (!leaf->isIntegerTy()) return leaf;
  return IntegerType::get(leaf->getContext(), bit_ceil(std::max(leaf->getIntegerBitWidth(), 8U)));
}

Value* take_lane_buffer(Lanes& lanes, Type* stored) {
  return lanes.take_buffer(
      lanes.builder.GetInsertBlock()->getDataLayout().getTypeAllocSize(lanes.vector_type(stored)));
}

Value* resize(IRBuilderBase& builder, Value* value, Type* type) {
  return value->getType() == type ? value : builder.CreateZExtOrTrunc(value, type);
}

std::optional<std::int64_t> stride_of(const LaneShape& shape) {
  for (const auto [lane, offset] : enumerate(shape.offsets)) {
    if (static_cast<std::uint64_t>(offset) != lane * shape.offsets[1]) return std::nullopt;
  }
  return shape.offset(1);
}

Parts unrolled(Lanes& lanes, Type* result, function_ref<Value*(LaneReader&)> body) {
  Parts parts;
  for (Type* leaf : leaves_of(result)) parts.push_back(PoisonValue::get(lanes.vector_type(leaf)));
  LaneReader::Buffers bytes;
  for (unsigned lane = 0; lane < lanes.width; ++lane) {
    LaneReader reader(lanes, lanes.builder.getInt32(lane), LaneReader::Depth::addressing);
    reader.read_bytes_through(bytes);
    Value* value = body(reader);
    if (parts.empty()) continue;
    for (auto [part, scalar] : zip_equal(parts, lanes.split(value))) {
      part = lanes.builder.CreateInsertElement(part, scalar, lane);
    }
  }
  return parts;
}

Parts looped(Lanes& lanes, Mask mask, Type* result, function_ref<Value*(LaneReader&)> body) {
  IRBuilder<>& builder = lanes.builder;
  const SmallVector<Type*, 4> leaves = leaves_of(result);
  Parts buffers;
  for (Type* leaf : leaves) buffers.push_back(take_lane_buffer(lanes, stored_type(leaf)));
  Value* active = builder.CreateZExt(mask.bits, builder.getInt32Ty());
  BasicBlock* loop = lanes.create_block();
  BasicBlock* after = lanes.create_block();
  Instruction* entry = builder.CreateBr(loop);

  builder.SetInsertPoint(loop);
  PHINode* remaining = builder.CreatePHI(builder.getInt32Ty(), 2);
  remaining->addIncoming(active, entry->getParent());
  LaneReader reader(lanes, lanes.first_active({remaining}), LaneReader::Depth::patterns, entry);
  Value* value = body(reader);
  for (const auto [scalar, buffer] : zip(leaves.empty() ? Parts() : lanes.split(value), buffers)) {
    Type* stored = stored_type(scalar->getType());
    builder.CreateStore(resize(builder, scalar, stored),
                        builder.CreateGEP(stored, buffer, reader.lane()));
  }
  Value* rest = builder.CreateAnd(remaining, builder.CreateSub(remaining, builder.getInt32(1)));
  remaining->addIncoming(rest, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateIsNotNull(rest), loop, after);

  builder.SetInsertPoint(after);
  Parts parts;
  for (const auto [leaf, buffer] : zip_equal(leaves, buffers)) {
    Value* stored = builder.CreateAlignedLoad(lanes.vector_type(stored_type(leaf)), buffer,
                                              Align(lanes.unit.register_bytes));
    parts.push_back(resize(builder, stored, lanes.vector_type(leaf)));
  }
  return parts;
}

}  // namespace

Value* LaneReader::operator()(Value* original) {
  if (Value* known = known_.lookup(original)) return known;
  Value* value = read(original);
  return known_[original] = value;
}

Value* LaneReader::read(Value* original) {
  const LaneShape shape = lanes_.analysis.shape(original);
  if (lanes_.analysis.is_scalar(original)) return read_scalar(original);
  auto* instruction = dyn_cast<Instruction>(original);
  const bool addressing = isa<GetElementPtrInst, ZExtInst, SExtInst>(original) &&
                          instruction->getOperand(0)->getType()->getScalarSizeInBits() != 1;
  const bool patterned = depth_ == Depth::patterns && !shape.is_varying() && !shape.lanes &&
                         original->getType()->isIntOrPtrTy() && !isa<PHINode>(original);
  if (!addressing && !patterned) return extract(original);
  return lanes_.copy(*instruction, [&](Value* operand) { return (*this)(operand); });
}

Value* LaneReader::read_scalar(Value* original) {
  IRBuilder<>& builder = lanes_.builder;
  const LaneShape shape = lanes_.analysis.shape(original);
  Value* first = lanes_.scalar(original);
  if (shape.offsets.empty()) return first;
  const bool pointer = first->getType()->isPointerTy();
  Type* type = pointer ? builder.getInt64Ty() : first->getType();
  Value* offset = nullptr;
  if (const auto* lane = dyn_cast<ConstantInt>(lane_)) {
    offset = ConstantInt::getSigned(type, shape.offset(lane->getZExtValue()));
  } else if (const auto stride = stride_of(shape)) {
    offset = builder.CreateMul(builder.CreateZExtOrTrunc(lane_, type),
                               ConstantInt::getSigned(type, *stride));
  } else {
    return extract(original);
  }
  return pointer ? builder.CreatePtrAdd(first, offset) : builder.CreateAdd(first, offset);
}

Value* LaneReader::extract(Value* original) {
  Parts parts;
  {
    const IRBuilderBase::InsertPointGuard guard(lanes_.builder);
    if (spill_point_) lanes_.builder.SetInsertPoint(spill_point_);
    parts = lanes_.parts(original);
  }
  for (Value*& part : parts) part = element(part);
  return lanes_.join(original->getType(), parts);
}

Value* LaneReader::element(Value* vector) {
  IRBuilder<>& builder = lanes_.builder;
  Type* leaf = vector->getType()->getScalarType();
  if (bytes_ && leaf->isIntegerTy(8)) {
    Value*& buffer = (*bytes_)[vector];
    if (!buffer) {
      buffer = take_lane_buffer(lanes_, leaf);
      builder.CreateAlignedStore(vector, buffer, Align(lanes_.unit.register_bytes));
    }
    return builder.CreateLoad(leaf, builder.CreateGEP(leaf, buffer, lane_));
  }
  if (!spill_point_) return builder.CreateExtractElement(vector, lane_);
  Type* stored = stored_type(leaf);
  Value* buffer = nullptr;
  {
    const IRBuilderBase::InsertPointGuard guard(builder);
    builder.SetInsertPoint(spill_point_);
    buffer = take_lane_buffer(lanes_, stored);
    builder.CreateAlignedStore(resize(builder, vector, lanes_.vector_type(stored)), buffer,
                               Align(lanes_.unit.register_bytes));
  }
  return resize(builder, builder.CreateLoad(stored, builder.CreateGEP(stored, buffer, lane_)),
                leaf);
}

Parts for_each_lane(Lanes& lanes, Mask mask, Unroll unroll, Type* result,
                    function_ref<Value*(LaneReader&)> body) {
  return unroll == Unroll::if_full && mask.full() ? unrolled(lanes, result, body)
                                                  : looped(lanes, mask, result, body);
}

Parts replicate(Lanes& lanes, Mask mask, Unroll unroll, Instruction& instruction) {
  return for_each_lane(lanes, mask, unroll, instruction.getType(), [&](LaneReader& reader) {
    return lanes.copy(instruction, [&](Value* operand) { return reader(operand); });
  });
}

}  // namespace ingot::compiler
