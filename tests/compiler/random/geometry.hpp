// The launch of a random kernel.
#pragma once

#include <array>

#include "compiler/random/dice.hpp"

namespace ingot::test::random {

using Extent = std::array<unsigned, 3>;

inline unsigned volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

inline Extent unflatten(unsigned index, const Extent& extent) {
  return {index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]};
}

struct Geometry {
  static constexpr unsigned kMaxThreads = 2048;

  Extent grid;
  Extent threadgroup;
  Extent groups;

  /// Smaller than `threadgroup` at the grid's edge.
  [[nodiscard]] Extent size_of(const Extent& group) const;
};

Geometry any_geometry(Dice& dice, bool whole_simdgroups);

}  // namespace ingot::test::random
