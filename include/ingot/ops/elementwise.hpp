// Element-wise operations. Operands broadcast as in NumPy and are cast to their promoted dtype.
// Results are new and contiguous. Half and bfloat values are computed in float and rounded once.
#pragma once

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/scalar.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Returns `x` itself if it has that dtype. Floats become integers by truncating and saturating,
/// with NaN as 0, and integers wrap.
INGOT_API Array astype(const Stream& stream, const Array& x, DType dtype);

// Arithmetic, in the promoted dtype. Integers wrap.

INGOT_API Array add(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array subtract(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array multiply(const Stream& stream, const Array& a, const Array& b);
/// Rounds toward minus infinity. An integer divided by zero gives 0.
INGOT_API Array floor_divide(const Stream& stream, const Array& a, const Array& b);
/// What `floor_divide` leaves, with the sign of `b`. It is 0 for the integer divisor 0.
INGOT_API Array remainder(const Stream& stream, const Array& a, const Array& b);
/// An integer to a negative power gives 0, unless it is 1 or -1.
INGOT_API Array power(const Stream& stream, const Array& a, const Array& b);
/// These three propagate NaN. `clip` applies its upper bound last.
INGOT_API Array minimum(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array maximum(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array clip(const Stream& stream, const Array& x, const Array& low, const Array& high);
/// `a` where the condition is nonzero, and `b` elsewhere.
INGOT_API Array where(const Stream& stream, const Array& condition, const Array& a, const Array& b);

// These keep the dtype of `x`, to which a scalar is cast first.

INGOT_API Array add_scalar(const Stream& stream, const Array& x, Scalar value);
INGOT_API Array multiply_scalar(const Stream& stream, const Array& x, Scalar value);
INGOT_API Array power_scalar(const Stream& stream, const Array& x, Scalar exponent);
/// Refuses `bool`.
INGOT_API Array negative(const Stream& stream, const Array& x);
INGOT_API Array abs(const Stream& stream, const Array& x);
INGOT_API Array sign(const Stream& stream, const Array& x);
INGOT_API Array square(const Stream& stream, const Array& x);
INGOT_API Array floor(const Stream& stream, const Array& x);
INGOT_API Array ceil(const Stream& stream, const Array& x);
/// Ties go to the even integer.
INGOT_API Array round(const Stream& stream, const Array& x);
INGOT_API Array relu(const Stream& stream, const Array& x);

// These compute in `float32` if their operands are not floats.

INGOT_API Array divide(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array reciprocal(const Stream& stream, const Array& x);
INGOT_API Array sqrt(const Stream& stream, const Array& x);
INGOT_API Array rsqrt(const Stream& stream, const Array& x);
INGOT_API Array exp(const Stream& stream, const Array& x);
INGOT_API Array expm1(const Stream& stream, const Array& x);
INGOT_API Array log(const Stream& stream, const Array& x);
INGOT_API Array log2(const Stream& stream, const Array& x);
INGOT_API Array log10(const Stream& stream, const Array& x);
INGOT_API Array log1p(const Stream& stream, const Array& x);
INGOT_API Array erf(const Stream& stream, const Array& x);
INGOT_API Array sin(const Stream& stream, const Array& x);
INGOT_API Array cos(const Stream& stream, const Array& x);
INGOT_API Array tan(const Stream& stream, const Array& x);
INGOT_API Array tanh(const Stream& stream, const Array& x);
INGOT_API Array sigmoid(const Stream& stream, const Array& x);
INGOT_API Array silu(const Stream& stream, const Array& x);
/// `x * (1 + erf(x / sqrt(2))) / 2`.
INGOT_API Array gelu(const Stream& stream, const Array& x);
/// `x * (1 + tanh(0.7978846 * (x + 0.044715 * x^3))) / 2`.
INGOT_API Array gelu_tanh(const Stream& stream, const Array& x);
/// `sigmoid(gate) * x`.
INGOT_API Array sigmoid_multiply(const Stream& stream, const Array& gate, const Array& x);

// These give `bool`. The logical ones take any nonzero value for true.

INGOT_API Array equal(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array not_equal(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array less(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array less_equal(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array greater(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array greater_equal(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array logical_and(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array logical_or(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array logical_not(const Stream& stream, const Array& x);
INGOT_API Array isnan(const Stream& stream, const Array& x);
INGOT_API Array isinf(const Stream& stream, const Array& x);
INGOT_API Array isfinite(const Stream& stream, const Array& x);

// These refuse floats.

INGOT_API Array bitwise_and(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array bitwise_or(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array bitwise_xor(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array bitwise_not(const Stream& stream, const Array& x);
/// A count that is negative, or at least the width, shifts every bit out.
INGOT_API Array left_shift(const Stream& stream, const Array& a, const Array& b);
INGOT_API Array right_shift(const Stream& stream, const Array& a, const Array& b);

}  // namespace ingot
