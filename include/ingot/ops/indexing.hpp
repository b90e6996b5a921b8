// Operations that pick elements by index. Indices may have any integer dtype, and negative ones
// count from the end. One that is still out of range picks the nearest end, so nothing outside the
// array is ever read. Picking from an empty axis throws `invalid_operation`.
#pragma once

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// The result has the shape of `x`, with that of `indices` in place of `axis`.
INGOT_API Array take(const Stream& stream, const Array& x, const Array& indices, int axis);
/// Indexes `x` in row-major order. The result has the shape of `indices`.
INGOT_API Array take(const Stream& stream, const Array& x, const Array& indices);

/// Picks from each row along `axis` by the matching row of `indices`, which has the rank of `x`.
/// The other axes broadcast.
INGOT_API Array take_along_axis(const Stream& stream, const Array& x, const Array& indices,
                                int axis);

}  // namespace ingot
