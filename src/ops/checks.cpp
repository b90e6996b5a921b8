#include "ops/checks.hpp"

#include <tuple>
#include <vector>

#include "support/fail.hpp"

namespace ingot::detail {

void check_device(std::string_view operation, const Stream& stream, const Array& array) {
  if (array.device() != stream.device()) {
    fail(ErrorKind::device_mismatch, "{}: an array is on {}, but the stream is on {}", operation,
         array.device().name(), stream.device().name());
  }
}

std::size_t checked_axis(std::string_view operation, std::int64_t axis, std::size_t rank) {
  const auto count = static_cast<std::int64_t>(rank);
  if (axis < -count || axis >= count) {
    fail(ErrorKind::invalid_operation, "{}: there is no axis {} at rank {}", operation, axis, rank);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

void check_float(std::string_view operation, std::string_view what, DType dtype) {
  if (!is_float(dtype)) {
    fail(ErrorKind::unsupported_dtype, "{}: {} must be float32, float16 or bfloat16, not {}",
         operation, what, to_string(dtype));
  }
}

void check_integer(std::string_view operation, std::string_view what, DType dtype) {
  if (is_float(dtype) || dtype == DType::boolean || dtype == DType::complex64) {
    fail(ErrorKind::unsupported_dtype, "{}: {} must have an integer dtype, not {}", operation, what,
         to_string(dtype));
  }
}

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  const auto& [longer, shorter] = a.rank() >= b.rank() ? std::tie(a, b) : std::tie(b, a);
  std::vector<std::int64_t> lengths(longer.lengths().begin(), longer.lengths().end());
  const std::size_t skipped = longer.rank() - shorter.rank();
  for (std::size_t axis = 0; axis < shorter.rank(); ++axis) {
    std::int64_t& length = lengths[skipped + axis];
    if (length == 1) length = shorter[axis];
    if (shorter[axis] != 1 && shorter[axis] != length) {
      fail(ErrorKind::invalid_shape, "{}: shapes {} and {} do not broadcast together", operation,
           to_string(a), to_string(b));
    }
  }
  return lengths;
}

Array broadcast(std::string_view operation, const Array& array, const Shape& shape) {
  if (array.shape() == shape) return array;
  bool fits = array.rank() <= shape.rank();
  std::vector<std::int64_t> strides(shape.rank());
  for (std::size_t axis = 0; fits && axis < array.rank(); ++axis) {
    const std::size_t target = shape.rank() - array.rank() + axis;
    if (array.shape()[axis] == shape[target]) {
      strides[target] = array.strides()[axis];
    } else {
      fits = array.shape()[axis] == 1;
    }
  }
  if (!fits) {
    fail(ErrorKind::invalid_shape, "{}: shape {} does not broadcast to {}", operation,
         to_string(array.shape()), to_string(shape));
  }
  return Array::strided(array.buffer(), array.dtype(), shape, strides, array.byte_offset());
}

bool is_signed_integer(DType dtype) {
  return dtype == DType::int8 || dtype == DType::int16 || dtype == DType::int32 ||
         dtype == DType::int64;
}

}  // namespace ingot::detail
