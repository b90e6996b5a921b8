// Operations that copy arrays into parts of another.
#pragma once

#include <cstdint>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Joins at least one array along an axis that they have, in their promoted dtype.
INGOT_API Array concatenate(const Stream& stream, List<Array> arrays, int axis = 0);
/// Joins arrays of one shape along a new axis.
INGOT_API Array stack(const Stream& stream, List<Array> arrays, int axis = 0);

/// Repeats each element along `axis`, `count` times in a row. The count must be positive.
INGOT_API Array repeat(const Stream& stream, const Array& x, std::int64_t count, int axis);

/// A copy of `x` in which that `slice` holds `update`, cast and broadcast.
INGOT_API Array slice_update(const Stream& stream, const Array& x, const Array& update,
                             List<std::int64_t> starts, List<std::int64_t> stops);

/// Writes `source`, cast and broadcast, into the view `destination` in place, and returns that. The
/// two may overlap. A broadcast destination throws `invalid_operation`.
INGOT_API Array assign(const Stream& stream, const Array& destination, const Array& source);

}  // namespace ingot
