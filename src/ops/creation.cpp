#include "ingot/ops/creation.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/geometry.hpp"
#include "ops/builtin.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;

/// Integers beyond 2^53 need their difference taken before it is rounded.
double difference(Scalar stop, Scalar start) {
  const double rough = stop.to_double() - start.to_double();
  if (!stop.is_integer() || !start.is_integer() || std::abs(rough) > 0x1p62) return rough;
  return static_cast<double>(
      static_cast<std::int64_t>(stop.bits_as(DType::uint64) - start.bits_as(DType::uint64)));
}

}  // namespace

Array full(const Stream& stream, const Shape& shape, Scalar value, DType dtype) {
  INGOT_OPERATION(full, shape, value, dtype);
  Array result = empty(stream, shape, dtype);
  detail::store(stream, "full", result, value);
  return result;
}

Array ones(const Stream& stream, const Shape& shape, DType dtype) {
  return full(stream, shape, 1, dtype);
}

Array arange(const Stream& stream, Scalar start, Scalar stop, Scalar step, DType dtype) {
  INGOT_OPERATION(arange, start, stop, step, dtype);
  const double span = difference(stop, start);
  if (!std::isfinite(span) || !std::isfinite(step.to_double()) || step.to_double() == 0) {
    fail(ErrorKind::invalid_operation,
         "arange: expected finite bounds and a finite, nonzero step, not {}, {} and {}",
         start.to_double(), stop.to_double(), step.to_double());
  }
  if (dtype == DType::boolean) fail(ErrorKind::unsupported_dtype, "arange: cannot count in bool");
  const double length = std::max(std::ceil(span / step.to_double()), 0.0);
  if (length >= 0x1p62) fail(ErrorKind::invalid_shape, "arange: {} elements are too many", length);

  Array result = empty(stream, {static_cast<std::int64_t>(length)}, dtype);
  if (result.empty()) return result;
  const auto is_whole = [](Scalar value) {
    const double number = value.to_double();
    return value.is_integer() || (std::trunc(number) == number && std::abs(number) < 0x1p53);
  };
  const DType counter = is_whole(start) && is_whole(step) ? DType::int64 : DType::float32;
  detail::Builtin(stream, "arange.metal", "arange", {dtype, counter})
      .buffer(result)
      .value(std::uint64_t{result.size()})
      .value(start.bits_as(counter))
      .value(step.bits_as(counter))
      .launch(detail::linear_grid(result.size()), detail::kLinearThreadgroup);
  return result;
}

}  // namespace ingot
