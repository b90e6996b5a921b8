#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

void expand_saturation(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  const bool is_signed = call.getIntrinsicID() == Intrinsic::fptosi_sat;
  Type* type = call.getType();
  const unsigned bits = type->getIntegerBitWidth();
  Value* real = builder.CreateFPExt(call.getArgOperand(0), builder.getFloatTy());
  const auto number = [&](double value) { return ConstantFP::get(real->getType(), value); };
  const double limit = std::ldexp(1.0, is_signed ? bits - 1 : bits);

  // Both forms send NaN to zero.
  Value* least = number(is_signed ? -limit : 0);
  Value* bounded = builder.CreateSelect(builder.CreateFCmpOGT(real, least), real, least);
  if (is_signed)
    bounded = builder.CreateSelect(builder.CreateFCmpORD(real, real), bounded, number(0));
  Value* whole = nullptr;
  if (bits < 32) {
    whole = builder.CreateTrunc(builder.CreateFPToSI(bounded, builder.getInt32Ty()), type);
  } else {
    whole = is_signed ? builder.CreateFPToSI(bounded, type) : builder.CreateFPToUI(bounded, type);
  }
  const APInt greatest = is_signed ? APInt::getSignedMaxValue(bits) : APInt::getMaxValue(bits);
  replace(call, builder.CreateSelect(builder.CreateFCmpOGE(real, number(limit)),
                                     builder.getInt(greatest), whole));
}

/// Leaves bfloat only between pairs of casts that cancel: values are 16-bit integers, and
/// arithmetic is done in float.
class BfloatLowering {
 public:
  explicit BfloatLowering(Instruction& instruction)
      : instruction_(instruction), builder_(&instruction) {}

  void run() {
    if (isa<BitCastInst, ExtractElementInst, InsertElementInst, ExtractValueInst, InsertValueInst,
            ReturnInst>(instruction_) ||
        callee_of(&instruction_)) {
      return;
    }
    if (isa<LoadInst, StoreInst, PHINode, SelectInst, FreezeInst>(instruction_)) return retype();
    SmallVector<Value*> operands;
    for (Value* operand : instruction_.operands()) operands.push_back(widen(operand));
    const bool narrows = instruction_.getType()->isBFloatTy();
    Value* result = compute(narrows ? builder_.getFloatTy() : instruction_.getType(), operands);
    replace(instruction_, narrows ? narrow(result) : result);
  }

 private:
  void retype() {
    auto* phi = dyn_cast<PHINode>(&instruction_);
    for (Use& operand : instruction_.operands()) {
      if (!operand->getType()->isBFloatTy()) continue;
      if (phi) builder_.SetInsertPoint(phi->getIncomingBlock(operand)->getTerminator());
      Value* bits = builder_.CreateBitCast(operand, builder_.getInt16Ty());
      // A block that a switch names twice has to supply one value.
      if (phi) phi->setIncomingValueForBlock(phi->getIncomingBlock(operand), bits);
      operand.set(bits);
    }
    if (isa<StoreInst>(instruction_)) return;
    if (isa<FPMathOperator>(instruction_)) instruction_.copyFastMathFlags(FastMathFlags());
    builder_.SetInsertPoint(*instruction_.getInsertionPointAfterDef());
    Instruction* cast = builder_.Insert(
        new BitCastInst(PoisonValue::get(builder_.getInt16Ty()), builder_.getBFloatTy()));
    instruction_.replaceAllUsesWith(cast);
    instruction_.mutateType(builder_.getInt16Ty());
    cast->setOperand(0, &instruction_);
  }

  Value* compute(Type* type, ArrayRef<Value*> operands) {
    if (isa<FPExtInst, FPTruncInst>(instruction_)) return builder_.CreateFPCast(operands[0], type);
    if (const auto* call = dyn_cast<IntrinsicInst>(&instruction_)) {
      return builder_.CreateIntrinsic(type, call->getIntrinsicID(), operands.drop_back());
    }
    Instruction* copy = instruction_.clone();
    for (const auto [index, operand] : enumerate(operands)) copy->setOperand(index, operand);
    copy->mutateType(type);
    return builder_.Insert(copy);
  }

  Value* widen(Value* value) {
    if (!value->getType()->isBFloatTy()) return value;
    Value* bits = builder_.CreateZExt(builder_.CreateBitCast(value, builder_.getInt16Ty()),
                                      builder_.getInt32Ty());
    return builder_.CreateBitCast(builder_.CreateShl(bits, 16), builder_.getFloatTy());
  }

  /// To nearest, ties to even.
  Value* narrow(Value* value) {
    constexpr std::uint32_t kQuietNaN = 0x7fc00000;
    Value* bits = builder_.CreateBitCast(value, builder_.getInt32Ty());
    Value* odd = builder_.CreateAnd(builder_.CreateLShr(bits, 16), 1);
    Value* rounded = builder_.CreateAdd(builder_.CreateAdd(bits, builder_.getInt32(0x7fff)), odd);
    bits = builder_.CreateSelect(builder_.CreateFCmpUNO(value, value), builder_.getInt32(kQuietNaN),
                                 rounded);
    return builder_.CreateBitCast(
        builder_.CreateTrunc(builder_.CreateLShr(bits, 16), builder_.getInt16Ty()),
        builder_.getBFloatTy());
  }

  Instruction& instruction_;
  IRBuilder<> builder_;
};

bool involves_bfloat(const Instruction& instruction) {
  return instruction.getType()->isBFloatTy() ||
         any_of(instruction.operands(), [](const Value* v) { return v->getType()->isBFloatTy(); });
}

}  // namespace

void lower_arithmetic(Function& thread) {
  for (Instruction* instruction : collect(thread)) {
    avoid_double_rounding(*instruction);
    auto* call = dyn_cast<IntrinsicInst>(instruction);
    if (instruction->isIntDivRem()) {
      // The optimizer drops a guard where it knows the divisor, but only for the active lanes.
      guard_division(*instruction);
    } else if (call && is_contained({Intrinsic::fptosi_sat, Intrinsic::fptoui_sat},
                                    call->getIntrinsicID())) {
      expand_saturation(*call);
    } else if (call && call->isAssumeLikeIntrinsic() && call->getType()->isVoidTy()) {
      // What holds for a thread need not hold for the inactive lane beside it.
      call->eraseFromParent();
    }
  }
  for (Instruction* instruction : collect(thread)) {
    if (involves_bfloat(*instruction)) BfloatLowering(*instruction).run();
  }
}

}  // namespace ingot::compiler
