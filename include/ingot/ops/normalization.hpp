// Operations that scale each row by its own statistics, which they compute in float32. Results are
// new and contiguous.
#pragma once

#include <optional>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// `exp(x) / sum(exp(x))` without overflow, in `float32` if `x` is not a float. Minus infinity
/// gives 0, unless the row has nothing else; such a row, or one with NaN or infinity, is all NaN.
/// `precise` changes nothing, since the sum is always in float32.
INGOT_API Array softmax(const Stream& stream, const Array& x, int axis = -1, bool precise = true);
INGOT_API Array log_softmax(const Stream& stream, const Array& x, int axis = -1);

// These work along the last axis, whose length is that of the one-dimensional weight and bias. The
// result has the promoted dtype, which must be a float. Normalized values are rounded to it before
// they are weighted.

/// `x / sqrt(mean(x^2) + eps) * weight`. `eps` must be finite and not negative.
INGOT_API Array rms_norm(const Stream& stream, const Array& x, const std::optional<Array>& weight,
                         float eps);
/// `(x - mean) / sqrt(variance + eps) * weight + bias`, with the biased variance. `eps` must be
/// finite and positive.
INGOT_API Array layer_norm(const Stream& stream, const Array& x, const std::optional<Array>& weight,
                           const std::optional<Array>& bias, float eps);

/// `x / max(sqrt(sum(x^2)), eps)` in `float32`. `eps` must be finite and positive.
INGOT_API Array l2_normalize(const Stream& stream, const Array& x, int axis, float eps);

}  // namespace ingot
