// An NDArray lists its lengths fastest first, and a `Shape` slowest first.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingot/shape.hpp"

namespace ingot::detail {

inline std::vector<std::int64_t> reversed(std::span<const std::int64_t> values) {
  return {values.rbegin(), values.rend()};
}

/// Fastest first, for messages.
inline std::string lengths_text(const Shape& shape) { return to_string(reversed(shape.lengths())); }

/// Throws `limit_exceeded` if no NDArray may have this shape.
void check_ndarray_limits(const Shape& shape);

}  // namespace ingot::detail
