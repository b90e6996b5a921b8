// Operations that rearrange an array. The result shares its elements, unless a copy is mentioned.
#pragma once

#include <cstdint>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Copies only if no strides can describe the new shape.
INGOT_API Array reshape(const Stream& stream, const Array& x, const Shape& shape);
/// Merges the axes from `first` to `last`, as `reshape` would.
INGOT_API Array flatten(const Stream& stream, const Array& x, int first = 0, int last = -1);

/// Axis `i` of the result is axis `axes[i]` of `x`. It names each axis once, counting from 0.
INGOT_API Array transpose(const Stream& stream, const Array& x, List<int> axes);
/// Reverses the axes.
INGOT_API Array transpose(const Stream& stream, const Array& x);
INGOT_API Array swap_axes(const Stream& stream, const Array& x, int first, int second);

/// Inserts an axis of length 1, which becomes `axis` of the result.
INGOT_API Array expand_dims(const Stream& stream, const Array& x, int axis);
/// Removes an axis of length 1.
INGOT_API Array squeeze_axis(const Stream& stream, const Array& x, int axis);
INGOT_API Array broadcast_to(const Stream& stream, const Array& x, const Shape& shape);

/// Takes a start and a stop for each axis, and a step for each or none. As in Python, negative
/// bounds count from the end, and bounds are clamped.
INGOT_API Array slice(const Stream& stream, const Array& x, List<std::int64_t> starts,
                      List<std::int64_t> stops, List<std::int64_t> steps = {});

/// Reinterprets the bytes. Another width rescales the last axis, whose bytes must divide by it, and
/// copies if they are not consecutive and aligned.
INGOT_API Array view_dtype(const Stream& stream, const Array& x, DType dtype);

/// `x` if it is contiguous, and otherwise a row-major copy.
INGOT_API Array contiguous(const Stream& stream, const Array& x);

/// Returns `x`, and makes later work on the stream follow the writes to `dependencies` so far. Work
/// that uses an array waits for it anyway, so only access through a native handle needs this.
INGOT_API Array depends(const Stream& stream, const Array& x, List<Array> dependencies);

}  // namespace ingot
