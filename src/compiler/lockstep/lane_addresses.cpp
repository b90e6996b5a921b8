#include "compiler/lockstep/lane_addresses.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
using protocol::kSimdWidth;
namespace {

unsigned zeros_of(std::uint64_t value) { return countr_zero(value); }

bool is_row_width(const Value* value) {
  const auto primitive = called_primitive(value);
  return (primitive == Primitive::group_size || primitive == Primitive::dispatch_size ||
          primitive == Primitive::grid_size) &&
         axis_of(*cast<CallInst>(value)) == 0;
}

}  // namespace

LaneAddress::LaneAddress(const Value* pointer, const LaneAnalysis& analysis,
                         const protocol::LaunchShape& shape)
    : analysis_(&analysis), has_long_rows_(shape.row_lanes == kSimdWidth) {
  add(pointer, 1);
}

LaneAddress::LaneAddress(const LaneAddress& context, const Value* counter)
    : analysis_(context.analysis_),
      has_long_rows_(context.has_long_rows_),
      counter_(counter),
      steps_(context.steps_) {}

void LaneAddress::add(const Value* value, std::uint64_t factor) {
  constexpr unsigned kMostSteps = 128;
  const LaneShape shape = analysis_->shape(value);
  const auto* fixed = dyn_cast<ConstantInt>(value);
  if ((fixed || shape.lanes) && value->getType()->getIntegerBitWidth() <= 64) {
    for (const auto [lane, sum] : enumerate(lanes_)) {
      const auto* own = fixed ? fixed : cast<ConstantInt>(shape.lanes->getAggregateElement(lane));
      sum += factor * own->getSExtValue();
    }
    return;
  }
  if (value == counter_) return add_term(value, {.factor = factor});
  if (++steps_ <= kMostSteps && add_parts(value, factor)) return;

  const DataLayout& layout = analysis_->tree().blocks().front()->getDataLayout();
  Term term{factor, computeKnownBits(value, layout).countMinTrailingZeros()};
  term.varies = !analysis_->is_scalar(value);
  if (!term.varies) {
    for (const auto [lane, sum] : enumerate(lanes_)) sum += factor * shape.offset(lane);
    term.zeros = std::max(term.zeros, shape.alignment);
  }
  add_term(value, term);
}

bool LaneAddress::add_parts(const Value* value, std::uint64_t factor) {
  constexpr unsigned kNarrowestIndex = 16;
  const auto widen = [&](const Value* narrow, std::uint64_t scale) {
    bits_ = std::min(bits_, narrow->getType()->getIntegerBitWidth() + zeros_of(scale));
    add(narrow, scale);
  };
  const Value* left = nullptr;
  const Value* right = nullptr;
  std::uint64_t constant = 0;
  if (const auto* element = dyn_cast<GEPOperator>(value)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt fixed(64, 0);
    if (!element->collectOffset(analysis_->tree().blocks().front()->getDataLayout(), 64, indices,
                                fixed)) {
      return false;
    }
    add(element->getPointerOperand(), factor);
    for (std::uint64_t& sum : lanes_) sum += factor * fixed.getZExtValue();
    for (const auto& [index, scale] : indices) widen(index, factor * scale.getZExtValue());
  } else if (match(value, m_AddLike(m_Value(left), m_Value(right)))) {
    add(left, factor);
    add(right, factor);
  } else if (match(value, m_Sub(m_Value(left), m_Value(right)))) {
    add(left, factor);
    add(right, -factor);
  } else if (match(value, m_Mul(m_Value(left), m_ConstantInt(constant)))) {
    add(left, factor * constant);
  } else if (match(value, m_Shl(m_Value(left), m_ConstantInt(constant))) && constant < 64) {
    add(left, factor << constant);
  } else if (match(value, m_ZExtOrSExt(m_Value(left))) &&
             left->getType()->getIntegerBitWidth() >= kNarrowestIndex) {
    widen(left, factor);
  } else if (match(value, m_Trunc(m_Value(left)))) {
    add(left, factor);
  } else {
    return isa<PHINode>(value) && add_induction(*cast<PHINode>(value), factor);
  }
  return true;
}

/// A loop variable that all lanes advance alike is its first value plus a uniform counter.
bool LaneAddress::add_induction(const PHINode& phi, std::uint64_t factor) {
  if (analysis_->is_join(phi.getParent())) return false;
  if (phi.getNumIncomingValues() == 1) {
    add(phi.getIncomingValue(0), factor);
    return true;
  }
  const Loop* loop = analysis_->tree().loops().getLoopFor(phi.getParent());
  if (!loop || loop->getHeader() != phi.getParent()) return false;
  LaneAddress step(*this, &phi);
  step.add(phi.getIncomingValueForBlock(loop->getLoopLatch()), 1);
  steps_ = step.steps_;
  if (step.terms_.lookup(&phi).factor != 1 || !all_equal(step.lanes_)) return false;
  step.terms_.erase(&phi);

  Term counter{factor, std::min(zeros_of(step.lanes_[0]), step.bits_)};
  for (const auto& [value, term] : step.terms_) {
    if (term.varies) return false;
    counter.zeros = std::min(counter.zeros, zeros_of(term.factor) + term.zeros);
  }
  if (has_long_rows_ && step.lanes_[0] == 0 && step.terms_.size() == 1 &&
      is_row_width(step.terms_.front().first)) {
    counter = {.factor = factor * step.terms_.front().second.factor,
               .period = step.terms_.front().first};
  }
  add(phi.getIncomingValueForBlock(loop->getLoopPreheader()), factor);
  add_term(&phi, counter);
  return true;
}

void LaneAddress::add_term(const Value* value, Term term) {
  const auto* instruction = dyn_cast<Instruction>(value);
  term.is_in_loop = instruction && analysis_->tree().loops().getLoopFor(instruction->getParent());
  term.factor += terms_.lookup(value).factor;
  terms_[value] = term;
}

bool LaneAddress::steps_by(std::uint64_t bytes) const {
  return all_of(seq(kSimdWidth),
                [&](unsigned lane) { return lanes_[lane] - lanes_[0] == lane * bytes; });
}

bool LaneAddress::comes_from_memory(const Value* value, unsigned depth) const {
  constexpr unsigned kMaxDepth = 4;
  const auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || analysis_->is_scalar(value)) return false;
  return instruction->mayReadOrWriteMemory() ||
         (depth < kMaxDepth &&
          any_of(
              instruction->operands(),
              [&](const Value* operand) { return comes_from_memory(operand, depth + 1); }));
}

Collision LaneAddress::collision(std::uint64_t bytes, const LaneAddress& other,
                                 std::uint64_t other_bytes, bool has_looped) const {
  // Whatever the terms add to the distance between the two is a multiple of 2^bits.
  unsigned bits = std::min(bits_, other.bits_);
  const std::uint64_t gap = std::abs(SignExtend64(lanes_[0] - other.lanes_[0], bits));
  bool is_fixed = true;
  bool is_alike = true;
  bool is_scattered = false;
  SmallVector<std::pair<Term, unsigned>> periodic;
  const auto compare = [&](const Value* value, const Term& term, std::uint64_t other_factor) {
    const bool changes = term.varies || (has_looped && term.is_in_loop);
    if (!changes && term.factor == other_factor) return;
    const unsigned zeros =
        term.zeros + zeros_of(changes ? term.factor | other_factor : term.factor - other_factor);
    is_alike &= term.varies && term.factor == other_factor;
    is_scattered |= term.varies && gap >= term.factor && comes_from_memory(value);
    if (term.period) {
      periodic.emplace_back(term, zeros);
    } else {
      bits = std::min(bits, zeros);
      is_fixed = false;
    }
  };
  for (const auto& [value, term] : terms_) compare(value, term, other.terms_.lookup(value).factor);
  for (const auto& [value, term] : other.terms_) {
    if (!terms_.contains(value)) compare(value, term, 0);
  }
  // In `for (i = t; i < n; i += width)`, the lanes are less than a width apart. So they keep to
  // their own elements just as if the width were a multiple of the SIMD-group's.
  for (const auto& [term, zeros] : periodic) {
    const Term& first = periodic.front().first;
    const bool interleaves = is_fixed && term.period == first.period && steps_by(term.factor) &&
                             other.steps_by(term.factor) && gap < term.factor;
    bits = std::min(bits, zeros + (interleaves ? Log2_32(kSimdWidth) : 0));
  }

  const std::uint64_t modulus = std::uint64_t{1} << bits;
  for (const unsigned lane : seq(kSimdWidth)) {
    for (const unsigned other_lane : seq(kSimdWidth)) {
      const std::uint64_t ahead = (lanes_[lane] - other.lanes_[other_lane]) & (modulus - 1);
      if (lane == other_lane || (ahead >= other_bytes && modulus - ahead >= bytes)) continue;
      return is_alike && (is_fixed || is_scattered) ? Collision::evident : Collision::possible;
    }
  }
  return Collision::never;
}

}  // namespace ingot::compiler
