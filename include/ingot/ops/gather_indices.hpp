#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot {

/// Integers that pick matrices from the flattened batch of each factor of a product. A factor
/// without them keeps its own batch, and the two then broadcast. As in `take`, a negative index
/// counts from the end, and one that is still out of range picks the nearest end.
struct GatherIndices {
  std::optional<Array> left = {};
  std::optional<Array> right = {};
};

}  // namespace ingot
