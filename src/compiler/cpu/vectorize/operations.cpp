#include "compiler/cpu/vectorize/operations.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>

#include "compiler/cpu/routines.hpp"
#include "compiler/cpu/vectorize/calls.hpp"
#include "compiler/cpu/vectorize/guards.hpp"
#include "compiler/cpu/vectorize/matrix_unit.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool is_plain(const Type* type) { return !type->isVectorTy() && !type->isAggregateType(); }

/// No CPU divides vectors of integers. A double holds a 32-bit quotient exactly enough to truncate.
Value* divide_words(Lanes& lanes, const Instruction& division, Value* left, Value* right) {
  IRBuilder<>& builder = lanes.builder;
  const unsigned opcode = division.getOpcode();
  const bool is_signed = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  Type* reals = lanes.vector_type(builder.getDoubleTy());
  const auto real = [&](Value* value) {
    return is_signed ? builder.CreateSIToFP(value, reals) : builder.CreateUIToFP(value, reals);
  };
  Value* ratio = nullptr;
  if (!is_signed && lanes.analysis.is_uniform(division.getOperand(1))) {
    // The added half keeps an exact multiple from rounding to just below its quotient.
    ratio = builder.CreateFMul(builder.CreateFAdd(real(left), ConstantFP::get(reals, 0.5)),
                               builder.CreateFDiv(ConstantFP::get(reals, 1.0), real(right)));
  } else {
    ratio = builder.CreateFDiv(real(left), real(right));
  }
  Value* quotient = is_signed ? builder.CreateFPToSI(ratio, left->getType())
                              : builder.CreateFPToUI(ratio, left->getType());
  if (opcode == Instruction::UDiv || opcode == Instruction::SDiv) return quotient;
  return builder.CreateSub(left, builder.CreateMul(quotient, right));
}

Parts emit_division(Lanes& lanes, Mask mask, Instruction& division) {
  IRBuilder<>& builder = lanes.builder;
  Value* left = lanes.vector(division.getOperand(0));
  Value* right = lanes.vector(division.getOperand(1));
  if (division.getType()->getIntegerBitWidth() <= 32) {
    return {divide_words(lanes, division, left, right)};
  }
  // Most 64-bit indices are small.
  Value* high = builder.CreateLShr(builder.CreateOr(left, right), 31);
  Value* large =
      builder.CreateBitCast(builder.CreateFreeze(builder.CreateIsNotNull(high)), lanes.mask_type());
  return lanes.choose(
      builder.CreateIsNull(builder.CreateAnd(large, mask.bits)),
      [&] {
        Type* words = lanes.vector_type(builder.getInt32Ty());
        Value* result = divide_words(lanes, division, builder.CreateTrunc(left, words),
                                     builder.CreateTrunc(right, words));
        return Parts{builder.CreateZExt(result, left->getType())};
      },
      [&] { return replicate(lanes, mask, Unroll::never, division); });
}

std::optional<Parts> emit_intrinsic(Lanes& lanes, IntrinsicInst& call) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (!isTriviallyVectorizable(id)) return std::nullopt;
  SmallVector<Value*> arguments;
  for (const auto [index, argument] : enumerate(call.args())) {
    if (!isVectorIntrinsicWithScalarOpAtArg(id, index, nullptr)) {
      arguments.push_back(lanes.vector(argument));
    } else if (lanes.analysis.is_uniform(argument)) {
      arguments.push_back(lanes.scalar(argument));
    } else {
      return std::nullopt;
    }
  }
  return Parts{lanes.builder.CreateIntrinsic(lanes.vector_type(call.getType()), id, arguments,
                                             isa<FPMathOperator>(call) ? &call : nullptr)};
}

Value* emit_pair_products(Lanes& lanes, CallInst& call) {
  constexpr unsigned kAtOnce = 16;
  IRBuilder<>& builder = lanes.builder;
  const unsigned width = cast<FixedVectorType>(lanes.vector_type(call.getType()))->getNumElements();
  Type* pairs = FixedVectorType::get(builder.getBFloatTy(), 2 * kAtOnce);
  SmallVector<Value*, 2> parts;
  for (unsigned first = 0; first < width; first += kAtOnce) {
    const auto part = [&](unsigned operand) {
      return builder.CreateShuffleVector(lanes.vector(call.getArgOperand(operand)),
                                         createSequentialMask(first, kAtOnce, 0));
    };
    parts.push_back(builder.CreateIntrinsic(
        Intrinsic::x86_avx512bf16_dpbf16ps_512,
        {part(0), builder.CreateBitCast(part(1), pairs), builder.CreateBitCast(part(2), pairs)}));
  }
  return parts.size() == 1 ? parts.front() : concatenateVectors(builder, parts);
}

Value* emit_first_lane(Lanes& lanes, CallInst& call) {
  IRBuilder<>& builder = lanes.builder;
  LaneReader first(lanes, builder.getInt32(0), LaneReader::Depth::patterns);
  Value* value = builder.CreateFreeze(first(call.getArgOperand(0)));
  return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, call.getType())
                                         : builder.CreateZExt(value, call.getType());
}

/// Members of a composite are separate vectors already.
std::optional<Parts> emit_composite(Lanes& lanes, Instruction& instruction) {
  std::size_t first = 0;
  if (isa<ExtractElementInst, InsertElementInst>(instruction)) {
    const auto* index = dyn_cast<ConstantInt>(instruction.operands().end()[-1]);
    if (!index) return std::nullopt;
    first = index->getZExtValue();
  } else if (isa<ExtractValueInst, InsertValueInst>(instruction)) {
    const auto* extract = dyn_cast<ExtractValueInst>(&instruction);
    Type* type = instruction.getOperand(0)->getType();
    for (const unsigned index :
         extract ? extract->getIndices() : cast<InsertValueInst>(instruction).getIndices()) {
      for (unsigned before = 0; before < index; ++before) {
        first += leaves_of(ExtractValueInst::getIndexedType(type, before)).size();
      }
      type = ExtractValueInst::getIndexedType(type, index);
    }
  } else {
    return std::nullopt;
  }
  Parts parts = lanes.parts(instruction.getOperand(0));
  if (first >= parts.size()) return std::nullopt;
  if (isa<ExtractElementInst, ExtractValueInst>(instruction)) {
    return Parts(ArrayRef(parts).slice(first, leaves_of(instruction.getType()).size()));
  }
  llvm::copy(lanes.parts(instruction.getOperand(1)), parts.begin() + first);
  return parts;
}

Parts emit_elementwise(Lanes& lanes, Instruction& instruction) {
  const bool takes_scalars = isa<GetElementPtrInst>(instruction);
  SmallVector<Value*> operands;
  for (Use& operand : instruction.operands()) {
    const bool stays_scalar =
        lanes.analysis.is_uniform(operand) &&
        (takes_scalars || (isa<SelectInst>(instruction) && operand.getOperandNo() == 0));
    operands.push_back(stays_scalar ? lanes.scalar(operand) : lanes.vector(operand));
  }
  return {lanes.copy_with(instruction, operands, lanes.vector_type(instruction.getType()))};
}

Parts emit_varying(Lanes& lanes, Mask mask, Instruction& instruction) {
  if (isa<LoadInst, StoreInst>(instruction) && !instruction.isAtomic() &&
      !instruction.isVolatile()) {
    return emit_access(lanes, mask, instruction);
  }
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    return emit_atomic(lanes, mask, instruction);
  }
  if (auto parts = emit_composite(lanes, instruction)) return *parts;

  const bool plain =
      is_plain(instruction.getType()) &&
      all_of(instruction.operands(), [](Value* v) { return is_plain(v->getType()); });
  if (plain && instruction.isIntDivRem() &&
      (!isa<Constant>(instruction.getOperand(1)) ||
       instruction.getType()->getIntegerBitWidth() > 32)) {
    return emit_division(lanes, mask, instruction);
  }
  if (plain && isa<BinaryOperator, UnaryOperator, CmpInst, CastInst, SelectInst, FreezeInst,
                   GetElementPtrInst>(instruction)) {
    return emit_elementwise(lanes, instruction);
  }
  if (auto* call = dyn_cast<IntrinsicInst>(&instruction); call && plain) {
    if (auto parts = emit_intrinsic(lanes, *call)) return *parts;
  }
  return replicate(lanes, mask, Unroll::never, instruction);
}

/// Whether doing it once does it for all lanes.
bool acts_once(const Lanes& lanes, Instruction& instruction) {
  if (isa<FenceInst>(instruction) || is_tile_product_call(instruction)) return true;
  return isa<LoadInst, StoreInst>(instruction) &&
         lanes.analysis.is_uniform(getLoadStorePointerOperand(&instruction));
}

}  // namespace

void emit_instruction(Lanes& lanes, Mask mask, Instruction& instruction) {
  lanes.release_buffers();
  if (instruction.getDebugLoc()) lanes.builder.SetCurrentDebugLocation(instruction.getDebugLoc());
  if (lanes.analysis.shape(&instruction).lanes) return;
  const bool is_scalar = lanes.analysis.is_scalar(&instruction);
  const auto primitive = called_primitive(&instruction);

  if (primitive == Primitive::threadgroup_barrier || primitive == Primitive::yield) {
    emit_stop(lanes, *primitive);
  } else if (primitive && (is_lane_barrier(*primitive) || primitive == Primitive::bounded)) {
    // The lanes of a vector are never apart, and bounds are for their access to check.
  } else if (callee_of(&instruction)) {
    lanes.define(&instruction, lanes.steps.emit_call(lanes, mask, cast<CallInst>(instruction)));
  } else if (primitive && is_check(*primitive)) {
    const Parts result = emit_check(lanes, mask, cast<CallInst>(instruction));
    if (is_scalar) return lanes.define_scalar(&instruction, result.front());
    lanes.define(&instruction, result);
  } else if (primitive && is_cross_lane(*primitive)) {
    Value* result = emit_cross_lane(lanes, mask, cast<CallInst>(instruction), *primitive);
    if (is_scalar) return lanes.define_scalar(&instruction, result);
    lanes.define(&instruction, {result});
  } else if (primitive == Primitive::matrix_unit) {
    emit_matrix_unit_step(lanes, cast<CallInst>(instruction));
  } else if (primitive == Primitive::first_lane) {
    lanes.define_scalar(&instruction, emit_first_lane(lanes, cast<CallInst>(instruction)));
  } else if (primitive == Primitive::add_pair_products) {
    Value* sums = emit_pair_products(lanes, cast<CallInst>(instruction));
    if (is_scalar)
      return lanes.define_scalar(&instruction,
                                 lanes.builder.CreateExtractElement(sums, std::uint64_t{0}));
    lanes.define(&instruction, {sums});
  } else if (is_scalar || acts_once(lanes, instruction)) {
    // Of several lanes that store to one address, any may win.
    LaneReader reader(
        lanes, isa<StoreInst>(instruction) ? lanes.first_active(mask) : lanes.builder.getInt32(0),
        LaneReader::Depth::addressing);
    const std::optional<Guard> guard = Guard::of(lanes, instruction);
    Value* result = guard
                        ? guard->access_once(reader)
                        : lanes.copy(instruction, [&](Value* operand) { return reader(operand); });
    if (is_scalar) return lanes.define_scalar(&instruction, result);
    if (isa<LoadInst>(instruction)) lanes.define(&instruction, lanes.splat(result));
  } else {
    lanes.define(&instruction, emit_varying(lanes, mask, instruction));
  }
}

}  // namespace ingot::compiler
