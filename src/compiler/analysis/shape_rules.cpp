#include "compiler/analysis/shape_rules.hpp"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Wider spreads are no use for memory access, and could wrap more than once.
constexpr std::uint64_t kMaxSpeculatedSpan = 1 << 20;

using Rule = std::optional<InferredShape>;

InferredShape certain(LaneShape shape) { return {std::move(shape), std::nullopt}; }

class Rules {
 public:
  Rules(Instruction& instruction, unsigned width, ShapeLookup shape_of)
      : instruction_(instruction), width_(width), shape_of_(shape_of) {
    const Type* type = instruction.getType();
    bits_ = type->isPointerTy() ? 64 : type->isIntegerTy() ? type->getIntegerBitWidth() : 0;
  }

  InferredShape infer() {
    if (const auto primitive = called_primitive(&instruction_)) {
      if (is_cross_lane(*primitive)) return certain(cross_lane(*primitive));
      if (*primitive == Primitive::first_lane) return certain(uniform_if(true));
      if (*primitive == Primitive::bounded) {
        // Lanes with one address may still have different bounds, and so load different values.
        const bool only_bounds_differ = is_uniform(0) && !(is_uniform(1) && is_uniform(2));
        return certain(only_bounds_differ ? LaneShape::varying() : operand(0));
      }
      if (*primitive == Primitive::checked_access) {
        return certain(uniform_if(constant(1)->isZero() && is_uniform(2)));
      }
    }
    if (const auto* load = dyn_cast<LoadInst>(&instruction_)) {
      return certain(uniform_if(load->isSimple() && is_uniform(0)));
    }
    if (isa<AllocaInst>(instruction_) || instruction_.mayReadOrWriteMemory() ||
        callee_of(&instruction_)) {
      return {};
    }
    if (Constant* lanes = fold_lanes()) return certain(LaneShape::of_constant(lanes));
    if (Rule rule = bits_ > 1 && bits_ <= 64 ? arithmetic() : comparison()) return *rule;
    return certain(equal_where_operands_are());
  }

 private:
  [[nodiscard]] LaneShape operand(unsigned index) const {
    return shape_of_(instruction_.getOperand(index));
  }

  [[nodiscard]] bool is_uniform(unsigned index) const {
    const LaneShape shape = operand(index);
    return shape.run == width_ && shape.exact && shape.offsets.empty();
  }

  [[nodiscard]] const APInt* constant(unsigned index) const {
    const auto* value = dyn_cast<ConstantInt>(instruction_.getOperand(index));
    return value ? &value->getValue() : nullptr;
  }

  [[nodiscard]] LaneShape uniform_if(bool condition) const {
    return condition ? LaneShape::uniform(width_) : LaneShape::varying();
  }

  [[nodiscard]] LaneShape cross_lane(Primitive primitive) const {
    if (primitive == Primitive::shuffle) return uniform_if(is_uniform(1));
    return uniform_if(primitive == Primitive::ballot || primitive == Primitive::reduce);
  }

  /// Arithmetic on the lane number alone, which is how kernels lay out tiles and pick shuffles.
  [[nodiscard]] Constant* fold_lanes() const {
    if (!isa<BinaryOperator, CastInst, ICmpInst, SelectInst, IntrinsicInst, FreezeInst>(
            instruction_) ||
        !instruction_.getType()->isIntegerTy()) {
      return nullptr;
    }
    SmallVector<Constant*> operands;
    for (Value* value : instruction_.operands()) {
      auto* fixed = dyn_cast<Constant>(value);
      operands.push_back(fixed ? fixed : shape_of_(value).lanes);
      if (!operands.back()) return nullptr;
    }
    SmallVector<Constant*> results;
    for (unsigned lane = 0; lane < width_; ++lane) {
      SmallVector<Constant*> inputs;
      for (const auto [value, lanes] : zip(instruction_.operands(), operands)) {
        inputs.push_back(isa<Constant>(value) ? lanes : lanes->getAggregateElement(lane));
      }
      results.push_back(
          ConstantFoldInstOperands(&instruction_, inputs, instruction_.getDataLayout()));
      if (!isa_and_nonnull<ConstantInt>(results.back())) return nullptr;
    }
    return ConstantVector::get(results);
  }

  [[nodiscard]] LaneShape equal_where_operands_are() const {
    LaneShape result = LaneShape::uniform(width_);
    for (const Value* value : instruction_.operands()) {
      result = meet(result, shape_of_(value).without_offsets());
    }
    // Only addresses are worth a check, so a guess stops at the first value that is not one.
    return result.exact || bits_ > 1 ? result : LaneShape::varying();
  }

  [[nodiscard]] LaneShape scaled(LaneShape shape, std::uint64_t factor) const {
    for (std::int64_t& offset : shape.offsets) offset *= factor;
    shape.alignment += countr_zero(factor);
    shape.lanes = nullptr;
    return shape.normalized(bits_);
  }

  [[nodiscard]] LaneShape sum(const LaneShape& left, const LaneShape& right) const {
    const unsigned run = std::min(left.run, right.run);
    LaneShape shape = left.with_run(run);
    const LaneShape other = right.with_run(run);
    if (!other.offsets.empty()) shape.offsets.resize(width_);
    for (const auto [offset, addend] : zip(shape.offsets, other.offsets)) {
      offset += static_cast<std::uint64_t>(addend);
    }
    shape.alignment = std::min(shape.alignment, other.alignment);
    shape.exact &= other.exact;
    shape.lanes = nullptr;
    return shape.normalized(bits_);
  }

  [[nodiscard]] Rule arithmetic() const {
    if (const auto* call = dyn_cast<IntrinsicInst>(&instruction_)) return clamp(*call);
    switch (instruction_.getOpcode()) {
      case Instruction::Add: return certain(sum(operand(0), operand(1)));
      case Instruction::Sub: return certain(sum(operand(0), scaled(operand(1), -1)));
      case Instruction::Mul: return product();
      case Instruction::Shl:
        if (!constant(1) || constant(1)->uge(bits_)) return std::nullopt;
        return certain(scaled(operand(0), 1ULL << constant(1)->getZExtValue()));
      case Instruction::Or:
        if (cast<PossiblyDisjointInst>(instruction_).isDisjoint()) {
          return certain(sum(operand(0), operand(1)));
        }
        return bitwise();
      case Instruction::And:
      case Instruction::Xor:
      case Instruction::LShr:
      case Instruction::AShr: return bitwise();
      case Instruction::UDiv: return division(/*is_signed=*/false, /*keeps_pattern=*/false);
      case Instruction::URem: return division(/*is_signed=*/false, /*keeps_pattern=*/true);
      case Instruction::SDiv: return division(/*is_signed=*/true, /*keeps_pattern=*/false);
      case Instruction::SRem: return division(/*is_signed=*/true, /*keeps_pattern=*/true);
      case Instruction::ZExt: return extension(/*is_signed=*/false);
      case Instruction::SExt: return extension(/*is_signed=*/true);
      case Instruction::Trunc: return truncation();
      case Instruction::Freeze:
      case Instruction::PtrToInt: return certain(scaled(operand(0), 1));
      case Instruction::GetElementPtr: return address();
      case Instruction::Select:
        if (!is_uniform(0)) return std::nullopt;
        return certain(meet(operand(1), operand(2)));
      default: return std::nullopt;
    }
  }

  [[nodiscard]] Rule product() const {
    if (constant(1)) return certain(scaled(operand(0), constant(1)->getSExtValue()));
    LaneShape shape = equal_where_operands_are();
    shape.alignment =
        operand(0).with_run(shape.run).alignment + operand(1).with_run(shape.run).alignment;
    return certain(shape.normalized(bits_));
  }

  [[nodiscard]] Rule address() const {
    SmallMapVector<Value*, APInt, 4> terms;
    APInt fixed(64, 0);
    if (!cast<GEPOperator>(instruction_)
             .collectOffset(instruction_.getDataLayout(), 64, terms, fixed)) {
      return std::nullopt;
    }
    LaneShape shape = operand(0);
    for (const auto& [index, scale] : terms) {
      if (!index->getType()->isIntegerTy(64)) return std::nullopt;
      shape = sum(shape, scaled(shape_of_(index), scale.getSExtValue()));
    }
    shape.alignment = 0;
    return certain(shape);
  }

  [[nodiscard]] std::uint64_t apply_bitwise(std::uint64_t value, std::uint64_t other) const {
    switch (instruction_.getOpcode()) {
      case Instruction::And: return value & other;
      case Instruction::Or: return value | other;
      case Instruction::Xor: return value ^ other;
      default: return value >> other;
    }
  }

  /// For bits that are zero in the first lane of every run.
  [[nodiscard]] Rule masked_offsets(const LaneShape& shape, std::uint64_t mask) const {
    SmallVector<Constant*> lanes;
    for (unsigned lane = 0; lane < width_; ++lane) {
      lanes.push_back(ConstantInt::get(instruction_.getType(), shape.offset(lane) & mask));
    }
    return certain(LaneShape::of_constant(ConstantVector::get(lanes)));
  }

  [[nodiscard]] Rule truncation() const {
    const LaneShape shape = operand(0);
    if (shape.is_varying() || !shape.exact || shape.alignment < bits_)
      return certain(scaled(shape, 1));
    return masked_offsets(shape, maxUIntN(bits_));
  }

  [[nodiscard]] Rule bitwise() const {
    if (!constant(1) || operand(0).is_varying()) return std::nullopt;
    const bool shifts = instruction_.isShift();
    const bool masks = instruction_.getOpcode() == Instruction::And;
    const std::uint64_t other = constant(1)->getZExtValue();
    if (shifts && other >= bits_) return std::nullopt;
    if (instruction_.getOpcode() == Instruction::Xor && constant(1)->isAllOnes()) {
      return certain(sum(scaled(operand(0), -1), LaneShape::uniform(width_)));
    }
    LaneShape shape = operand(0);
    shape.alignment = std::min(shape.alignment, bits_ - 1);
    if (!shape.is_carry_free()) {
      if (shifts) return speculate(instruction_.isArithmeticShift(), false, 1ULL << other);
      if (masks && isMask_64(other)) return speculate(false, true, other);
      return std::nullopt;
    }

    // The offsets and the rest occupy different bits, so the operation acts on each separately.
    if (masks && shape.exact && isUIntN(shape.alignment, other))
      return masked_offsets(shape, other);
    for (std::int64_t& offset : shape.offsets) {
      offset = apply_bitwise(offset, other) - apply_bitwise(0, other);
    }
    const unsigned zeros = countr_zero(other);
    if (shifts) {
      shape.alignment -= std::min<unsigned>(shape.alignment, other);
    } else {
      shape.alignment = masks ? std::max(shape.alignment, zeros) : std::min(shape.alignment, zeros);
    }
    return certain(shape.normalized(bits_));
  }

  [[nodiscard]] Rule division(bool is_signed, bool keeps_pattern) const {
    if (!is_uniform(1)) return std::nullopt;
    const APInt* divisor = constant(1);
    return speculate(is_signed, keeps_pattern,
                     divisor ? divisor->getLimitedValue() : kMaxSpeculatedSpan);
  }

  [[nodiscard]] Rule clamp(const IntrinsicInst& call) const {
    const auto* bound = dyn_cast<MinMaxIntrinsic>(&call);
    if (!bound && call.getIntrinsicID() != Intrinsic::usub_sat) return std::nullopt;
    const bool is_signed = bound && bound->isSigned();
    if (is_uniform(1)) return speculate(is_signed, true, kMaxSpeculatedSpan);
    if (bound && is_uniform(0)) return speculate(is_signed, true, kMaxSpeculatedSpan, 1);
    return std::nullopt;
  }

  [[nodiscard]] Rule extension(bool is_signed) const {
    const unsigned from = instruction_.getOperand(0)->getType()->getIntegerBitWidth();
    LaneShape shape = operand(0);
    shape.alignment = std::min(shape.alignment, from - 1);
    if (shape.is_carry_free()) return certain(shape.normalized(bits_));
    Rule rule = speculate(is_signed, true, kMaxSpeculatedSpan);
    if (rule) rule->shape.alignment = shape.alignment;
    return rule;
  }

  /// The guess is hopeless unless a run spans less than `period`.
  [[nodiscard]] Rule speculate(bool is_signed, bool keeps_pattern, std::uint64_t period,
                               unsigned index = 0) const {
    const Value* input = instruction_.getOperand(index);
    LaneShape shape = operand(index);
    const std::uint64_t span = shape.span();
    if (span == 0 || span >= std::min(period, kMaxSpeculatedSpan) ||
        !isUIntN(input->getType()->getIntegerBitWidth() - 1, span)) {
      return std::nullopt;
    }
    if (!keeps_pattern) shape.offsets.clear();
    shape.alignment = 0;
    shape.exact = false;
    shape.lanes = nullptr;
    return InferredShape{shape, Speculation{input, is_signed}};
  }

  /// `index < 32` splits threads only between SIMD-groups.
  [[nodiscard]] Rule comparison() const {
    const auto* compare = dyn_cast<ICmpInst>(&instruction_);
    if (!compare || !compare->isRelational() || !is_uniform(1)) return std::nullopt;
    const ICmpInst::Predicate predicate = compare->getPredicate();
    unsigned boundary = operand(1).alignment;
    if (!ICmpInst::isLT(predicate) && !ICmpInst::isGE(predicate)) {
      boundary = constant(1) ? constant(1)->countr_one() : 0;
    }
    LaneShape shape = operand(0);
    const unsigned bits = compare->getOperand(0)->getType()->getScalarSizeInBits();
    shape.alignment = std::min({shape.alignment, boundary, bits - 1});
    if (!shape.exact || !shape.is_carry_free()) return std::nullopt;
    return certain(LaneShape::uniform(shape.run));
  }

  Instruction& instruction_;
  unsigned width_;
  ShapeLookup shape_of_;
  unsigned bits_;  ///< Of an integer or pointer result; otherwise 0.
};

}  // namespace

InferredShape infer_shape(Instruction& instruction, unsigned width, ShapeLookup shape_of) {
  return Rules(instruction, width, shape_of).infer();
}

}  // namespace ingot::compiler
