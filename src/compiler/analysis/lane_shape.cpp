#include "compiler/analysis/lane_shape.hpp"

#include <llvm/IR/Constants.h>

namespace ingot::compiler {
using namespace llvm;

LaneShape LaneShape::uniform(unsigned width, unsigned alignment) {
  LaneShape shape;
  shape.run = width;
  shape.alignment = alignment;
  return shape;
}

LaneShape LaneShape::consecutive(unsigned width, unsigned run, unsigned alignment) {
  LaneShape shape = uniform(run, alignment);
  for (unsigned lane = 0; lane < width; ++lane) shape.offsets.push_back(lane % run);
  return shape.normalized(32);
}

LaneShape LaneShape::of_constant(Constant* lanes) {
  const auto* type = cast<FixedVectorType>(lanes->getType());
  const unsigned width = type->getNumElements();
  const unsigned bits = type->getScalarSizeInBits();
  LaneShape shape = lanes->getSplatValue() ? uniform(width) : varying();
  SmallVector<std::uint64_t> values;
  for (unsigned lane = 0; lane < width && bits > 1 && bits <= 64; ++lane) {
    const auto* value = dyn_cast_or_null<ConstantInt>(lanes->getAggregateElement(lane));
    if (value) values.push_back(value->getZExtValue());
  }
  if (values.size() == width) {
    shape = uniform(width, countr_zero(values[0]));
    for (const std::uint64_t value : values) shape.offsets.push_back(value - values[0]);
    shape = shape.normalized(bits);
  }
  shape.lanes = lanes;
  return shape;
}

std::pair<unsigned, unsigned> LaneShape::extremes(unsigned first) const {
  if (offsets.empty()) return {first, first};
  const auto [least, greatest] = std::minmax_element(&offsets[first], &offsets[first] + run);
  return {least - offsets.data(), greatest - offsets.data()};
}

std::uint64_t LaneShape::span() const {
  std::uint64_t widest = 0;
  for (unsigned first = 0; first < offsets.size(); first += run) {
    const auto [least, greatest] = extremes(first);
    widest = std::max(widest, static_cast<std::uint64_t>(offsets[greatest]) - offsets[least]);
  }
  return widest;
}

bool LaneShape::is_carry_free() const {
  return all_of(offsets,
                [&](std::int64_t value) { return value >= 0 && isUIntN(alignment, value); });
}

LaneShape LaneShape::with_run(unsigned limit) const {
  if (limit >= run) return *this;
  LaneShape shape = *this;
  shape.run = limit;
  for (unsigned lane = 0; lane < offsets.size(); ++lane) {
    const std::uint64_t first = offsets[lane & ~(limit - 1)];
    shape.offsets[lane] -= first;
    shape.alignment = std::min<unsigned>(shape.alignment, countr_zero(first));
  }
  return shape.normalized(64);
}

LaneShape LaneShape::without_offsets() const {
  LaneShape shape = *this;
  while (!shape.offsets.empty()) shape = shape.with_run(shape.run / 2);
  return shape;
}

LaneShape LaneShape::normalized(unsigned bits) const {
  if (run == 1) return varying();
  LaneShape shape = *this;
  for (std::int64_t& value : shape.offsets) value = SignExtend64(value, bits);
  if (all_of(shape.offsets, [](std::int64_t value) { return value == 0; })) shape.offsets.clear();
  if (shape.alignment >= bits) shape.alignment = kAligned;
  return shape;
}

LaneShape meet(const LaneShape& left, const LaneShape& right) {
  for (unsigned run = std::min(left.run, right.run); run > 1; run /= 2) {
    LaneShape shape = left.with_run(run);
    const LaneShape other = right.with_run(run);
    if (shape.offsets != other.offsets) continue;
    shape.alignment = std::min(shape.alignment, other.alignment);
    shape.exact &= other.exact;
    shape.lanes = nullptr;
    return shape;
  }
  return LaneShape::varying();
}

}  // namespace ingot::compiler
