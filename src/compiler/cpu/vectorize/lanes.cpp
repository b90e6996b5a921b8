#include "compiler/cpu/vectorize/lanes.hpp"

#include <llvm/IR/MDBuilder.h>

#include "compiler/cpu/vectorize/calls.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Empty for a scalar.
SmallVector<Type*> members_of(Type* type) {
  if (auto* vector = dyn_cast<FixedVectorType>(type)) {
    return SmallVector<Type*>(vector->getNumElements(), vector->getElementType());
  }
  if (type->isArrayTy()) {
    return SmallVector<Type*>(type->getArrayNumElements(), type->getArrayElementType());
  }
  return to_vector(type->subtypes());
}

bool is_composite(const Type* type) { return type->isVectorTy() || type->isAggregateType(); }

}  // namespace

SmallVector<Type*, 4> leaves_of(Type* type) {
  if (type->isVoidTy()) return {};
  if (!is_composite(type)) return {type};
  SmallVector<Type*, 4> leaves;
  for (Type* member : members_of(type)) append_range(leaves, leaves_of(member));
  return leaves;
}

Lanes::Lanes(Function& thread, const StepFunctions& steps, const LaneAnalysis& analysis,
             const VectorUnit& unit, Economy economy)
    : builder(BasicBlock::Create(thread.getContext(), "", &steps.of(thread))),
      steps(steps),
      analysis(analysis),
      unit(unit),
      width(analysis.width()),
      economy(economy),
      step_(steps.of(thread)) {
  buffer_ = builder.CreateAlloca(builder.getInt8Ty(), builder.getInt64(0));
  buffer_->setAlignment(Align(unit.register_bytes));
}

void Lanes::define_scalar(const Value* original, Value* first_lane) {
  scalars_[original] = first_lane;
}

void Lanes::define(const Value* original, Parts parts) { parts_[original] = std::move(parts); }

Value* Lanes::scalar(Value* original) {
  if (isa<Constant>(original)) return original;
  if (const Constant* known = analysis.shape(original).lanes) return known->getAggregateElement(0U);
  return scalars_.at(original);
}

Parts Lanes::parts(Value* original) {
  const LaneShape shape = analysis.shape(original);
  if (shape.lanes) return {shape.lanes};
  if (!analysis.is_scalar(original)) return parts_.at(original);

  Value* first = scalar(original);
  if (shape.offsets.empty()) return splat(first);
  const bool pointer = first->getType()->isPointerTy();
  SmallVector<Constant*> offsets;
  for (const std::int64_t offset : shape.offsets) {
    offsets.push_back(
        ConstantInt::getSigned(pointer ? builder.getInt64Ty() : first->getType(), offset));
  }
  Constant* steps = ConstantVector::get(offsets);
  return {pointer ? builder.CreatePtrAdd(first, steps)
                  : builder.CreateAdd(builder.CreateVectorSplat(width, first), steps)};
}

VectorType* Lanes::vector_type(Type* element) const { return FixedVectorType::get(element, width); }

IntegerType* Lanes::mask_type() const { return IntegerType::get(step_.getContext(), width); }

Mask Lanes::all_lanes() const { return {Constant::getAllOnesValue(mask_type())}; }

Value* Lanes::mask_vector(Mask mask) {
  if (mask.full()) return Constant::getAllOnesValue(vector_type(builder.getInt1Ty()));
  return builder.CreateBitCast(mask.bits, vector_type(builder.getInt1Ty()));
}

Value* Lanes::blend(Mask mask, Value* value, Value* other) {
  return mask.full() ? value : builder.CreateSelect(mask_vector(mask), value, other);
}

Value* Lanes::first_active(Mask mask) {
  if (mask.full()) return builder.getInt32(0);
  return builder.CreateBinaryIntrinsic(
      Intrinsic::cttz, builder.CreateZExt(mask.bits, builder.getInt32Ty()), builder.getTrue());
}

Value* Lanes::last_active(Mask mask) {
  Value* above = builder.CreateBinaryIntrinsic(
      Intrinsic::ctlz, builder.CreateZExt(mask.bits, builder.getInt32Ty()), builder.getTrue());
  return builder.CreateXor(above, 31);
}

Parts Lanes::split(Value* value) {
  Type* type = value->getType();
  if (!is_composite(type)) return {value};
  Parts scalars;
  for (const unsigned index : seq<unsigned>(members_of(type).size())) {
    append_range(scalars, split(type->isVectorTy() ? builder.CreateExtractElement(value, index)
                                                   : builder.CreateExtractValue(value, index)));
  }
  return scalars;
}

Parts Lanes::splat(Value* value) {
  Parts parts = split(value);
  for (Value*& part : parts) part = builder.CreateVectorSplat(width, part);
  return parts;
}

Value* Lanes::join(Type* type, ArrayRef<Value*> scalars) {
  if (!is_composite(type)) return scalars.front();
  Value* value = PoisonValue::get(type);
  for (const auto [index, member_type] : enumerate(members_of(type))) {
    Value* member = join(member_type, scalars);
    scalars = scalars.drop_front(leaves_of(member_type).size());
    value = type->isVectorTy() ? builder.CreateInsertElement(value, member, index)
                               : builder.CreateInsertValue(value, member, index);
  }
  return value;
}

BasicBlock* Lanes::create_block() { return BasicBlock::Create(step_.getContext(), "", &step_); }

AllocaInst* Lanes::create_variable(Type* type) { return IRBuilder<>(buffer_).CreateAlloca(type); }

Value* Lanes::take_buffer(std::uint64_t bytes) {
  const std::uint64_t start = buffer_used_;
  buffer_used_ = alignTo(start + bytes, buffer_->getAlign());
  if (buffer_used_ > cast<ConstantInt>(buffer_->getArraySize())->getZExtValue()) {
    buffer_->setOperand(0, builder.getInt64(buffer_used_));
  }
  return byte_offset(builder, buffer_, start);
}

Value* Lanes::address_table(Value* original) {
  if (AllocaInst* known = table_of_.lookup(original)) return known;
  if (table_of_.size() == tables_.size()) {
    tables_.push_back(create_variable(ArrayType::get(builder.getInt64Ty(), width)));
  }
  AllocaInst* table = tables_[table_of_.size()];
  builder.CreateAlignedStore(vector(original), table, table->getAlign());
  return table_of_[original] = table;
}

Parts Lanes::choose(Value* condition, function_ref<Parts()> likely, function_ref<Parts()> rare,
                    Odds odds) {
  if (const auto* known = dyn_cast<ConstantInt>(condition))
    return known->isOne() ? likely() : rare();
  const std::array starts = {create_block(), create_block()};
  BasicBlock* after = create_block();
  // Only a remote side is compiled for size, and leaves the likely one all the registers.
  constexpr std::array kWeights = {2U, 30U, 2000U};
  builder.CreateCondBr(condition, starts[0], starts[1],
                       MDBuilder(step_.getContext())
                           .createBranchWeights(kWeights.at(static_cast<std::size_t>(odds)), 1));
  Parts merged;
  for (const auto [start, side] : zip(starts, std::array{likely, rare})) {
    builder.SetInsertPoint(start);
    for (const auto [index, value] : enumerate(side())) {
      if (index == merged.size()) merged.push_back(PHINode::Create(value->getType(), 2, "", after));
      cast<PHINode>(merged[index])->addIncoming(value, builder.GetInsertBlock());
    }
    builder.CreateBr(after);
  }
  builder.SetInsertPoint(after);
  return merged;
}

Value* Lanes::copy(Instruction& original, function_ref<Value*(Value*)> operand) {
  SmallVector<Value*> operands;
  for (Value* value : original.operands()) {
    operands.push_back(isa<Constant, MetadataAsValue>(value) ? value : operand(value));
  }
  return copy_with(original, operands, original.getType());
}

Value* Lanes::copy_with(Instruction& original, ArrayRef<Value*> operands, Type* type) {
  // The shape rules take this for a sum, and so it has to be one in inactive lanes too.
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&original);
  if (disjoint && disjoint->isDisjoint()) return builder.CreateAdd(operands[0], operands[1]);

  Instruction* clone = original.clone();
  for (const auto [index, value] : enumerate(operands)) clone->setOperand(index, value);
  clone->mutateType(type);
  clone->dropPoisonGeneratingAnnotations();
  clone->setMetadata(LLVMContext::MD_noundef, nullptr);
  return builder.Insert(clone);
}

bool Lanes::is_scratch(Value* original) {
  const Origins::Objects& objects = origins_.of(original);
  return !objects.has_null && objects.are_all([](const Value* object) {
    const auto* argument = dyn_cast<Argument>(object);
    return argument && argument->getArgNo() != position_of(StepArgument::block);
  });
}

Value* Lanes::dummy_memory() const { return argument_of(step_, StepArgument::scratch); }

}  // namespace ingot::compiler
