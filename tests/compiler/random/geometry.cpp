#include "compiler/random/geometry.hpp"

#include <algorithm>

#include "compiler/random/machine.hpp"

namespace ingot::test::random {
namespace {

Extent any_threadgroup(Dice& dice) {
  if (dice.chance(15)) return {dice.between(1, 40), dice.between(1, 6), dice.between(1, 3)};
  if (dice.chance(45)) {
    return {dice.pick({32U, 32U, 64U, 64U, 96U, 256U, 1024U, 1U, 7U, 16U, 33U, 50U, 100U}), 1, 1};
  }
  // The last two are deeper than CUDA's blocks.
  return dice.pick<Extent>({{8, 8, 1},
                            {16, 4, 1},
                            {16, 16, 1},
                            {32, 3, 1},
                            {64, 2, 1},
                            {5, 7, 1},
                            {1, 40, 1},
                            {24, 3, 1},
                            {4, 4, 4},
                            {3, 5, 3},
                            {8, 2, 3},
                            {32, 2, 2},
                            {2, 1, 20},
                            {1, 1, 96},
                            {2, 1, 70}});
}

}  // namespace

Extent Geometry::size_of(const Extent& group) const {
  Extent size;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    size[axis] = std::min(threadgroup[axis], grid[axis] - group[axis] * threadgroup[axis]);
  }
  return size;
}

Geometry any_geometry(Dice& dice, bool whole_simdgroups) {
  Geometry geometry = {};
  do {
    geometry.threadgroup = any_threadgroup(dice);
  } while (whole_simdgroups && volume(geometry.threadgroup) % kSimdWidth != 0);
  const bool whole = whole_simdgroups || dice.chance(40);
  unsigned room = Geometry::kMaxThreads / volume(geometry.threadgroup);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const unsigned size = geometry.threadgroup[axis];
    const unsigned most = axis == 0 ? 4 : size == 1 && dice.chance(70) ? 1 : 2;
    geometry.groups[axis] = dice.between(1, std::min(most, room));
    room /= geometry.groups[axis];
    geometry.grid[axis] =
        geometry.groups[axis] * size - (whole || dice.chance(25) ? 0 : dice.below(size));
  }
  return geometry;
}

}  // namespace ingot::test::random
