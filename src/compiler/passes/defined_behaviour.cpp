// LLVM takes some operations for proof that they never happen, and deletes the code around them.
// On a Mac they give some value and the kernel goes on.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// On the comparison that makes a `bool` of a byte in memory.
constexpr StringLiteral kReadsBool = "ingot.bool";

void wrap_shift_count(Instruction& shift) {
  IRBuilder<> builder(&shift);
  const unsigned bits = shift.getType()->getScalarSizeInBits();
  if (!isPowerOf2_32(bits)) return;
  shift.setOperand(1, builder.CreateAnd(shift.getOperand(1), bits - 1));
}

/// Clang folds an undefined operation on constants to poison, which would spread to all that
/// depends on it. Aggregates and vectors are built up from poison, and so keep it.
void replace_poison(Instruction& instruction) {
  for (Use& operand : instruction.operands()) {
    Type* type = operand->getType();
    if (isa<PoisonValue>(operand) && (type->isIntegerTy() || type->isFloatingPointTy())) {
      operand.set(Constant::getNullValue(type));
    }
  }
}

/// A buffer of bytes may hold any value where a kernel reads a `bool`, and all but zero are true.
void accept_any_byte(TruncInst& narrowing) {
  auto* load = dyn_cast<LoadInst>(narrowing.getOperand(0));
  if (!load || !narrowing.getType()->isIntegerTy(1)) return;
  auto* truth = cast<Instruction>(IRBuilder<>(&narrowing).CreateIsNotNull(load));
  truth->setMetadata(kReadsBool, MDNode::get(truth->getContext(), {}));
  replace(narrowing, truth);
}

/// Null unless the value is a byte that has only been read as a `bool`, and widened again.
Value* byte_behind(Value* value) {
  auto* widening = dyn_cast<ZExtInst>(value);
  auto* truth = widening ? dyn_cast<ICmpInst>(widening->getOperand(0)) : nullptr;
  if (!truth || !truth->hasMetadata(kReadsBool) ||
      !PatternMatch::match(truth,
                           PatternMatch::m_SpecificICmp(CmpInst::ICMP_NE, PatternMatch::m_Value(),
                                                        PatternMatch::m_Zero())) ||
      truth->getOperand(0)->getType() != value->getType()) {
    return nullptr;
  }
  Value* earlier = byte_behind(truth->getOperand(0));
  return earlier ? earlier : truth->getOperand(0);
}

void define(Instruction& instruction, bool on_gpu) {
  replace_poison(instruction);
  if (instruction.isShift()) {
    wrap_shift_count(instruction);
  } else if (instruction.isIntDivRem()) {
    guard_division(instruction);
  } else if (auto* element = dyn_cast<GetElementPtrInst>(&instruction)) {
    // An address may leave its variable.
    element->setNoWrapFlags(GEPNoWrapFlags::none());
  } else if (isa<LoadInst>(instruction)) {
    for (const unsigned promise : {LLVMContext::MD_range, LLVMContext::MD_noundef,
                                   LLVMContext::MD_nonnull, LLVMContext::MD_align}) {
      instruction.setMetadata(promise, nullptr);
    }
  } else if (auto* narrowing = dyn_cast<TruncInst>(&instruction)) {
    accept_any_byte(*narrowing);
  } else if (on_gpu && instruction.getOpcode() == Instruction::FDiv &&
             !isa<Constant>(instruction.getOperand(1))) {
    // The GPU flushes the reciprocal of a large divisor, so its own division has to be chosen.
    instruction.setHasAllowReciprocal(false);
  }
}

}  // namespace

void guard_division(Instruction& division) {
  Value* divisor = division.getOperand(1);
  const auto* known = dyn_cast<ConstantInt>(divisor);
  if (known && !known->isZero() && !known->isMinusOne()) return;
  IRBuilder<> builder(&division);
  Constant* one = ConstantInt::get(division.getType(), 1);
  const unsigned opcode = division.getOpcode();
  // The replacement depends on the divisor alone, so a uniform one stays uniform.
  if (opcode == Instruction::UDiv || opcode == Instruction::URem) {
    return division.setOperand(1, builder.CreateBinaryIntrinsic(Intrinsic::umax, divisor, one));
  }
  Value* may_trap = builder.CreateICmpULE(builder.CreateAdd(divisor, one), one);
  division.setOperand(1, builder.CreateSelect(may_trap, one, divisor));
  if (opcode == Instruction::SRem) return;
  Value* quotient = builder.Insert(division.clone());
  replace(division, builder.CreateSelect(may_trap, builder.CreateNeg(quotient), quotient));
}

void avoid_double_rounding(Instruction& conversion) {
  constexpr unsigned kFloatDigits = 24;
  constexpr unsigned kKeptDigits = 16;
  if (!isa<SIToFPInst, UIToFPInst>(conversion) ||
      !conversion.getType()->getScalarType()->isBFloatTy()) {
    return;
  }
  Value* whole = conversion.getOperand(0);
  Type* type = whole->getType();
  const bool is_signed = isa<SIToFPInst>(conversion);
  const DataLayout& layout = conversion.getDataLayout();
  if ((is_signed ? ComputeMaxSignificantBits(whole, layout)
                 : computeKnownBits(whole, layout).countMaxActiveBits()) <= kFloatDigits) {
    return;
  }
  IRBuilder<> builder(&conversion);
  Value* magnitude =
      is_signed ? builder.CreateBinaryIntrinsic(Intrinsic::abs, whole, builder.getFalse()) : whole;
  Value* zeros = builder.CreateBinaryIntrinsic(Intrinsic::ctlz, builder.CreateOr(magnitude, 1),
                                               builder.getTrue());
  Value* lost =
      builder.CreateLShr(builder.CreateLShr(Constant::getAllOnesValue(type), kKeptDigits), zeros);
  // The sum carries into the lowest bit that is kept unless all the lost ones are zero.
  Value* carry = builder.CreateAdd(builder.CreateAnd(whole, lost), lost);
  conversion.setOperand(0,
                        builder.CreateAnd(builder.CreateOr(whole, carry), builder.CreateNot(lost)));
}

void copy_bool_bytes(Function& function) {
  for (StoreInst* store : collect<StoreInst>(function)) {
    if (Value* byte = byte_behind(store->getValueOperand())) store->setOperand(0, byte);
  }
}

void define_behaviour(Compilation& compilation) {
  const bool on_gpu = compilation.traits.is_gpu;
  for (Function* function : defined_functions(compilation.module())) {
    for (Instruction* instruction : collect(*function)) define(*instruction, on_gpu);
  }
}

}  // namespace ingot::compiler
