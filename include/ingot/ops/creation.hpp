#pragma once

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/scalar.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// With the shape `{}`, this makes a scalar that broadcasts against any array.
INGOT_API Array full(const Stream& stream, const Shape& shape, Scalar value, DType dtype);
INGOT_API Array ones(const Stream& stream, const Shape& shape, DType dtype);

/// `start + i * step` for each `i` below `ceil((stop - start) / step)`. The arguments must be
/// finite, the step nonzero and the dtype a number.
INGOT_API Array arange(const Stream& stream, Scalar start, Scalar stop, Scalar step, DType dtype);

}  // namespace ingot
