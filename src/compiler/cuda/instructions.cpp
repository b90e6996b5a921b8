#include "compiler/cuda/instructions.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include "compiler/cuda/cuda.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

constexpr StringLiteral kPrefetch = "prefetch.L2 [$0];";

Value* special_function(IRBuilderBase& builder, Primitive primitive, Value* operand) {
  const auto call = [&](Intrinsic::ID id) {
    return builder.CreateIntrinsic(operand->getType(), id, {operand});
  };
  switch (primitive) {
    case Primitive::gpu_exp2: return call(Intrinsic::nvvm_ex2_approx_ftz);
    case Primitive::gpu_log2: return call(Intrinsic::nvvm_lg2_approx_ftz_f);
    case Primitive::gpu_sin: return call(Intrinsic::nvvm_sin_approx_ftz_f);
    case Primitive::gpu_cos: return call(Intrinsic::nvvm_cos_approx_ftz_f);
    case Primitive::gpu_rsqrt: return call(Intrinsic::nvvm_rsqrt_approx_ftz_f);
    default: return nullptr;
  }
}

/// The reciprocal of a divisor above 2^126 is subnormal and would be flushed, although the quotient
/// need not be small. So both are scaled down first, in steps that a loop can hoist.
Value* quotient(IRBuilderBase& builder, Value* dividend, Value* divisor) {
  const auto number = [&](double value) { return ConstantFP::get(builder.getFloatTy(), value); };
  const APFloat* known = nullptr;
  if (!match(dividend, m_APFloat(known)) || abs(*known) > APFloat(1.0F)) {
    Value* is_large = builder.CreateFCmpOGT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, divisor),
                                            number(0x1p126));
    for (Value** operand : {&dividend, &divisor}) {
      *operand =
          builder.CreateSelect(is_large, builder.CreateFMul(*operand, number(0.25)), *operand);
    }
  }
  FastMathFlags may_fuse;
  may_fuse.setAllowContract();
  return builder.CreateFMulFMF(
      dividend, builder.CreateIntrinsic(Intrinsic::nvvm_rcp_approx_ftz_f, {divisor}), may_fuse);
}

/// Fast math may flush subnormals, which saves the instructions that rescale them.
Value* approximate(IRBuilderBase& builder, Instruction& instruction) {
  if (!instruction.getType()->isFloatTy() || !isa<FPMathOperator>(instruction) ||
      !instruction.hasApproxFunc()) {
    return nullptr;
  }
  Value* left = nullptr;
  Value* right = nullptr;
  if (match(&instruction, m_FDiv(m_Value(left), m_Value(right)))) {
    return quotient(builder, left, right);
  }
  if (match(&instruction, m_Sqrt(m_Value(left)))) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_sqrt_approx_ftz_f, {left});
  }
  return nullptr;
}

/// The hardware saturates, and gives 0 for NaN. Shorter integers go through 32 bits, since
/// ptxas 13.0 can leave stray bits above a 16-bit result and then take them for zeros.
Value* saturated(IRBuilderBase& builder, Value* real, Type* type, bool is_signed) {
  Value* whole =
      builder.CreateIntrinsic(is_signed ? Intrinsic::nvvm_f2i_rz : Intrinsic::nvvm_f2ui_rz,
                              {builder.CreateFPExt(real, builder.getFloatTy())});
  const unsigned bits = type->getIntegerBitWidth();
  const auto bound = [&](Intrinsic::ID id, std::int64_t limit) {
    whole =
        builder.CreateBinaryIntrinsic(id, whole, ConstantInt::getSigned(whole->getType(), limit));
  };
  if (bits < 32 && is_signed) {
    bound(Intrinsic::smin, maxIntN(bits));
    bound(Intrinsic::smax, minIntN(bits));
  } else if (bits < 32) {
    bound(Intrinsic::umin, maxIntN(bits + 1));
  }
  return builder.CreateTrunc(whole, type);
}

Value* conversion(IRBuilderBase& builder, Instruction& instruction) {
  Value* real = nullptr;
  Type* type = instruction.getType();
  const bool is_signed = match(&instruction, m_Intrinsic<Intrinsic::fptosi_sat>(m_Value(real)));
  if ((!is_signed && !match(&instruction, m_Intrinsic<Intrinsic::fptoui_sat>(m_Value(real)))) ||
      type->getScalarSizeInBits() > 32) {
    return nullptr;
  }
  const auto* vector = dyn_cast<FixedVectorType>(type);
  if (!vector) return saturated(builder, real, type, is_signed);
  Value* result = PoisonValue::get(type);
  for (const unsigned index : seq(vector->getNumElements())) {
    Value* element = builder.CreateExtractElement(real, index);
    result = builder.CreateInsertElement(
        result, saturated(builder, element, type->getScalarType(), is_signed), index);
  }
  return result;
}

/// A lone conversion to a bfloat runs on a slow unit, and that of a pair does not. With a zero for
/// its mate, the pair is also that bfloat as a float.
void narrow_in_pairs(Function& function) {
  for (FPTruncInst* narrowed : collect<FPTruncInst>(function)) {
    if (!narrowed->getType()->isBFloatTy() || !narrowed->getSrcTy()->isFloatTy()) continue;
    IRBuilder<> builder(narrowed);
    Value* pair = builder.CreateIntrinsic(
        Intrinsic::nvvm_ff2bf16x2_rn,
        {narrowed->getOperand(0), ConstantFP::getZero(builder.getFloatTy())});
    for (User* user : make_early_inc_range(narrowed->users())) {
      if (isa<FPExtInst>(user) && user->getType()->isFloatTy())
        replace(*cast<Instruction>(user), builder.CreateBitCast(pair, user->getType()));
    }
    replace(*narrowed, builder.CreateExtractElement(pair, 1));
  }
}

/// Given a 16-bit minimum or maximum and a comparison of its result, ptxas 13.0 merges them
/// wrongly.
Value* widened_extreme(IRBuilderBase& builder, Instruction& instruction) {
  const auto* extreme = dyn_cast<MinMaxIntrinsic>(&instruction);
  Type* type = instruction.getType();
  if (!extreme || type->getScalarSizeInBits() >= 32) return nullptr;
  const auto widen = [&](Value* value) {
    return builder.CreateIntCast(value, type->getWithNewBitWidth(32), extreme->isSigned());
  };
  Value* left = widen(extreme->getLHS());
  Value* right = widen(extreme->getRHS());
  return builder.CreateTrunc(builder.CreateBinaryIntrinsic(extreme->getIntrinsicID(), left, right),
                             type);
}

/// ptxas 13.0 negates a short in 32 bits, and takes the result to fit in 16, as 32768 does not.
Value* widened_negation(IRBuilderBase& builder, Instruction& instruction) {
  Value* operand = nullptr;
  Type* type = instruction.getType();
  const bool negates = match(&instruction, m_Neg(m_Value(operand)));
  if (!type->isIntOrIntVectorTy(16) ||
      (!negates && !match(&instruction, m_Intrinsic<Intrinsic::abs>(m_Value(operand))))) {
    return nullptr;
  }
  Value* wide = builder.CreateSExt(operand, type->getWithNewBitWidth(32));
  wide = negates ? builder.CreateNeg(wide)
                 : builder.CreateBinaryIntrinsic(Intrinsic::abs, wide, builder.getFalse());
  // The code generator would otherwise narrow it again.
  return builder.CreateTrunc(builder.CreateFreeze(wide), type);
}

/// A byte becomes a float's low bits in one permutation, which is how texels and quantized weights
/// are converted.
Value* spliced_byte(IRBuilderBase& builder, Instruction& instruction) {
  Value* byte = nullptr;
  const APInt* above = nullptr;
  if (!instruction.getType()->isIntegerTy(32) ||
      !match(&instruction, m_Or(m_Value(byte), m_APInt(above))) || above->countr_zero() < 8) {
    return nullptr;
  }
  Value* word = nullptr;
  if (!match(byte, m_And(m_Value(word), m_SpecificInt(0xff)))) return nullptr;
  const APInt* shift = nullptr;
  Value* whole = nullptr;
  std::uint64_t position = 0;
  if (match(word, m_LShr(m_Value(whole), m_APInt(shift))) && shift->ult(32) &&
      shift->urem(8) == 0) {
    word = whole;
    position = shift->getZExtValue() / 8;
  }
  return builder.CreateIntrinsic(
      Intrinsic::nvvm_prmt, {word, instruction.getOperand(1), builder.getInt32(0x7650 | position)});
}

/// LLVM would drop it.
/// The lower halves of two words become one word in one permutation, and so do the upper ones.
Value* joined_halves(IRBuilderBase& builder, Instruction& instruction) {
  Value* low = nullptr;
  Value* high = nullptr;
  const auto join = [&](std::uint32_t bytes) {
    return builder.CreateIntrinsic(Intrinsic::nvvm_prmt, {low, high, builder.getInt32(bytes)});
  };
  if (!instruction.getType()->isIntegerTy(32)) return nullptr;
  if (match(&instruction, m_c_Or(m_And(m_Value(low), m_SpecificInt(0xffff)),
                                 m_Shl(m_Value(high), m_SpecificInt(16)))))
    return join(0x5410);
  if (match(&instruction, m_c_Or(m_LShr(m_Value(low), m_SpecificInt(16)),
                                 m_And(m_Value(high), m_SpecificInt(0xffff0000)))))
    return join(0x7632);
  return nullptr;
}

Value* prefetch(IRBuilderBase& builder, Instruction& instruction) {
  Value* address = nullptr;
  if (!match(&instruction, m_Intrinsic<Intrinsic::prefetch>(m_Value(address)))) return nullptr;
  return create_prefetch(builder, address);
}

/// There is an instruction for the sum only; a difference would become a compare-and-swap loop.
void subtract_by_adding(IRBuilderBase& builder, AtomicRMWInst& update) {
  if (update.getOperation() != AtomicRMWInst::FSub) return;
  update.setOperation(AtomicRMWInst::FAdd);
  update.setOperand(1, builder.CreateFNeg(update.getValOperand()));
}

void select_instructions(Function& function) {
  const SyncScope::ID device = function.getContext().getOrInsertSyncScopeID("device");
  for (Instruction* instruction : collect(function)) {
    if (getAtomicSyncScopeID(instruction) == SyncScope::System)
      setAtomicSyncScopeID(instruction, device);
    avoid_double_rounding(*instruction);
    IRBuilder<> builder(instruction);
    if (auto* update = dyn_cast<AtomicRMWInst>(instruction)) subtract_by_adding(builder, *update);
    Value* native = nullptr;
    if (const auto primitive = called_primitive(instruction)) {
      native = special_function(builder, *primitive, instruction->getOperand(0));
    }
    if (!native) native = approximate(builder, *instruction);
    if (!native) native = conversion(builder, *instruction);
    if (!native) native = widened_extreme(builder, *instruction);
    if (!native) native = widened_negation(builder, *instruction);
    if (!native) native = spliced_byte(builder, *instruction);
    if (!native) native = joined_halves(builder, *instruction);
    if (!native) native = prefetch(builder, *instruction);
    if (native) replace(*instruction, native);
  }
}

}  // namespace

Value* create_prefetch(IRBuilderBase& builder, Value* address) {
  auto* type = FunctionType::get(builder.getVoidTy(), {builder.getPtrTy()}, false);
  return builder.CreateCall(InlineAsm::get(type, kPrefetch, "l", /*hasSideEffects=*/true),
                            {builder.CreateAddrSpaceCast(address, builder.getPtrTy())});
}

bool is_prefetch(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->isInlineAsm() &&
         cast<InlineAsm>(call->getCalledOperand())->getAsmString() == kPrefetch;
}

void select_cuda_instructions(Compilation& compilation) {
  for (Function* function : defined_functions(compilation.module())) {
    select_instructions(*function);
    // Bfloat instructions came with the tensor cores that Ingot uses.
    if (has_tensor_cores(compilation.target)) narrow_in_pairs(*function);
  }
  // A reciprocal can leave the loop that its division was in.
  compilation.optimizer.run(compilation.module(), "function(early-cse,loop-mssa(licm))");
}

}  // namespace ingot::compiler
