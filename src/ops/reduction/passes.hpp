// Runs a reduction as passes over one axis each. A pass may leave partial states, which later ones
// merge in a fixed order; that makes the result deterministic, and keeps each chain of sums short.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"

namespace ingot::detail {

struct Reducer {
  std::string_view name;  ///< In reducers.h.
  std::size_t state_bytes;
};

/// Fills the contiguous `result` by reducing the marked axes of `x`, which is not empty.
void run_reduction(const Stream& stream, Reducer reducer, const Array& x,
                   const std::vector<bool>& is_reduced, const Array& result);

}  // namespace ingot::detail
