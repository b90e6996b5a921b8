// Operations that order the rows along an axis, ascending. NaN comes last, and -0 equals 0. Indices
// are `uint32`, so a row has fewer than 2^32 elements.
#pragma once

#include <cstdint>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Equal elements keep their order.
INGOT_API Array sort(const Stream& stream, const Array& x, int axis = -1);
/// Where in its row each element of `sort`'s result comes from.
INGOT_API Array argsort(const Stream& stream, const Array& x, int axis = -1);

/// Puts at `kth` the element that `sort` would, with none greater before it and none less after it.
/// The order on either side is unspecified. A negative `kth` counts from the end.
INGOT_API Array partition(const Stream& stream, const Array& x, std::int64_t kth, int axis = -1);
/// Where in its row each element of `partition`'s result comes from.
INGOT_API Array argpartition(const Stream& stream, const Array& x, std::int64_t kth, int axis = -1);

}  // namespace ingot
