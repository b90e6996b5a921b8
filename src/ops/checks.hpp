// Argument checks that operations share. Each message starts with the operation's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"

namespace ingot::detail {

/// Throws `device_mismatch`.
void check_device(std::string_view operation, const Stream& stream, const Array& array);

/// Counts a negative axis from the end. Throws `invalid_operation` if there is no such axis.
std::size_t checked_axis(std::string_view operation, std::int64_t axis, std::size_t rank);

/// Throws `unsupported_dtype`. `what` names the argument.
void check_float(std::string_view operation, std::string_view what, DType dtype);
void check_integer(std::string_view operation, std::string_view what, DType dtype);

/// NumPy's rule. Throws `invalid_shape`.
Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);
/// A view of that shape. Throws `invalid_shape`.
Array broadcast(std::string_view operation, const Array& array, const Shape& shape);

/// `dtype` if it is a float, and otherwise `float32`.
inline DType at_least_float(DType dtype) { return is_float(dtype) ? dtype : DType::float32; }

bool is_signed_integer(DType dtype);

}  // namespace ingot::detail
