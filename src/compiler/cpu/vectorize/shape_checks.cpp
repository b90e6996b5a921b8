// Facts about a whole vector that its extreme lanes settle, and so cost a few scalar instructions.
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "compiler/cpu/vectorize/single_lanes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// With more runs than this, comparing the vectors is cheaper.
constexpr unsigned kMaxComparedRuns = 2;

class ShapeCheck {
 public:
  explicit ShapeCheck(Lanes& lanes) : lanes_(lanes), holds_(lanes.builder.getTrue()) {}

  [[nodiscard]] Value* holds() const { return holds_; }

  void require(Value* condition) {
    const auto* known = dyn_cast<ConstantInt>(holds_);
    holds_ = known && known->isOne() ? condition : lanes_.builder.CreateAnd(holds_, condition);
  }

  Value* at(Value* original, unsigned lane) {
    return readers_
        .try_emplace(lane, lanes_, lanes_.builder.getInt32(lane), LaneReader::Depth::patterns)
        .first->second(original);
  }

  void require_shape(Value* original) {
    const LaneShape shape = lanes_.analysis.shape(original);
    if (shape.exact || !seen_.insert(original).second) return;
    for (Value* operand : cast<Instruction>(original)->operands()) require_shape(operand);
    const auto speculation = lanes_.analysis.speculation(original);
    if (!speculation) return;

    auto* input = const_cast<Value*>(speculation->operand);
    require_no_wrap(input, speculation->is_signed);
    if (isa<CastInst>(original)) return;
    for (const auto [least, greatest] : extremes(input)) {
      Value* rise = lanes_.builder.CreateSub(at(original, greatest), at(original, least));
      require(lanes_.builder.CreateICmpEQ(
          rise, ConstantInt::get(rise->getType(), shape.offset(greatest) - shape.offset(least))));
    }
  }

  void require_no_wrap(Value* original, bool is_signed) {
    const LaneShape shape = lanes_.analysis.shape(original);
    if (shape.is_carry_free()) return;
    for (const auto [least, greatest] : extremes(original)) {
      Value* low = at(original, least);
      Value* high = lanes_.builder.CreateAdd(
          low, ConstantInt::get(low->getType(), shape.offset(greatest) - shape.offset(least)));
      require(is_signed ? lanes_.builder.CreateICmpSLE(low, high)
                        : lanes_.builder.CreateICmpULE(low, high));
    }
  }

  SmallVector<std::pair<unsigned, unsigned>> extremes(Value* original) const {
    const LaneShape shape = lanes_.analysis.shape(original);
    SmallVector<std::pair<unsigned, unsigned>> pairs;
    for (unsigned first = 0; first < lanes_.width; first += shape.run) {
      pairs.push_back(shape.extremes(first));
    }
    return pairs;
  }

 private:
  Lanes& lanes_;
  Value* holds_;
  std::map<unsigned, LaneReader> readers_;
  SmallPtrSet<Value*, 8> seen_;
};

/// An index compared with a bound, which all lanes pass or fail together nearly every time.
struct BoundsTest {
  CmpInst::Predicate predicate;
  Value* index;
  Value* bound;
};

std::optional<BoundsTest> as_bounds_test(const Lanes& lanes, Value* condition) {
  auto* compare = dyn_cast<ICmpInst>(condition);
  if (!compare || !compare->getOperand(0)->getType()->isIntegerTy() ||
      lanes.analysis.is_uniform(condition) || lanes.analysis.shape(condition).lanes) {
    return std::nullopt;
  }
  BoundsTest test{compare->getPredicate(), compare->getOperand(0), compare->getOperand(1)};
  if (lanes.analysis.is_uniform(test.index)) {
    test = {compare->getSwappedPredicate(), test.bound, test.index};
  }
  const LaneShape shape = lanes.analysis.shape(test.index);
  const unsigned bits = test.index->getType()->getIntegerBitWidth();
  if (!lanes.analysis.is_uniform(test.bound) || shape.run * kMaxComparedRuns < lanes.width ||
      bits == 1 || !isUIntN(bits - 1, shape.span())) {
    return std::nullopt;
  }
  return test;
}

Value* vector_bits(Lanes& lanes, Value* condition) {
  // An inactive lane may hold poison, which would spread to the whole integer.
  return lanes.builder.CreateBitCast(lanes.builder.CreateFreeze(lanes.vector(condition)),
                                     lanes.mask_type());
}

Value* bounds_test_bits(Lanes& lanes, Value* condition, const BoundsTest& test) {
  IRBuilder<>& builder = lanes.builder;
  const LaneShape shape = lanes.analysis.shape(test.index);
  ShapeCheck agree(lanes);
  agree.require_shape(test.index);
  Value* bound = lanes.scalar(test.bound);
  const bool equality = ICmpInst::isEquality(test.predicate);
  if (!equality) agree.require_no_wrap(test.index, CmpInst::isSigned(test.predicate));
  const auto all_lanes_give = [&](bool verdict) {
    const CmpInst::Predicate holds =
        verdict ? test.predicate : CmpInst::getInversePredicate(test.predicate);
    Value* all = agree.holds();
    for (const auto [least, greatest] : agree.extremes(test.index)) {
      Value* run = builder.getFalse();
      if (holds == CmpInst::ICMP_NE) {
        run = builder.CreateICmpUGT(builder.CreateSub(bound, agree.at(test.index, least)),
                                    ConstantInt::get(bound->getType(), shape.span()));
      } else if (!equality) {
        const bool upper_bound = ICmpInst::isLT(holds) || ICmpInst::isLE(holds);
        run =
            builder.CreateICmp(holds, agree.at(test.index, upper_bound ? greatest : least), bound);
      }
      all = run == builder.getFalse() ? run : builder.CreateAnd(run, all);
    }
    return all;
  };
  // Constant masks let the optimizer go straight from these tests to the code that they guard.
  const auto given = [&](bool verdict) {
    return Parts{ConstantInt::getSigned(lanes.mask_type(), verdict ? -1 : 0)};
  };
  Value* all_pass = all_lanes_give(true);
  Value* all_fail = all_lanes_give(false);
  const auto mixed = [&] { return Parts{vector_bits(lanes, condition)}; };
  const auto not_all_pass = [&] {
    return lanes.choose(all_fail, [&] { return given(false); }, mixed);
  };
  return lanes.choose(
                  all_pass, [&] { return given(true); }, not_all_pass, Lanes::Odds::even)
      .front();
}

/// The operator and operands of `&&` or `||`.
std::optional<std::tuple<Instruction::BinaryOps, Value*, Value*>> as_logic(Value* condition) {
  using namespace PatternMatch;
  Value* left = nullptr;
  Value* right = nullptr;
  if (match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))) {
    return std::tuple(Instruction::And, left, right);
  }
  if (match(condition, m_LogicalOr(m_Value(left), m_Value(right)))) {
    return std::tuple(Instruction::Or, left, right);
  }
  return std::nullopt;
}

bool has_bounds_test(const Lanes& lanes, Value* condition, unsigned depth) {
  if (as_bounds_test(lanes, condition)) return true;
  const auto logic = depth > 0 ? as_logic(condition) : std::nullopt;
  return logic && (has_bounds_test(lanes, std::get<1>(*logic), depth - 1) ||
                   has_bounds_test(lanes, std::get<2>(*logic), depth - 1));
}

Value* bits_of(Lanes& lanes, Value* condition, unsigned depth) {
  IRBuilder<>& builder = lanes.builder;
  if (lanes.analysis.is_uniform(condition)) {
    return builder.CreateSExt(builder.CreateFreeze(lanes.scalar(condition)), lanes.mask_type());
  }
  if (const auto test = as_bounds_test(lanes, condition)) {
    return bounds_test_bits(lanes, condition, *test);
  }
  if (!has_bounds_test(lanes, condition, depth)) return vector_bits(lanes, condition);
  const auto [opcode, left, right] = *as_logic(condition);
  Value* first = bits_of(lanes, left, depth - 1);
  return builder.CreateBinOp(opcode, first, bits_of(lanes, right, depth - 1));
}

}  // namespace

Value* check_shape(Lanes& lanes, Value* original) {
  ShapeCheck check(lanes);
  check.require_shape(original);
  return check.holds();
}

Value* condition_bits(Lanes& lanes, Value* original) {
  constexpr unsigned kMaxDepth = 4;
  return bits_of(lanes, original, kMaxDepth);
}

}  // namespace ingot::compiler
