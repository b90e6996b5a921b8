#include "ingot/shape.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "support/fail.hpp"

namespace ingot {

using detail::fail;

Shape::Shape(std::vector<std::int64_t> lengths) : lengths_(std::move(lengths)) {
  constexpr std::size_t kMostAxes = 64;
  if (rank() > kMostAxes) {
    fail(ErrorKind::limit_exceeded, "a shape has {} axes; the limit is {}", rank(), kMostAxes);
  }
  // Zero lengths are left out of the product, so that an empty array's strides fit too.
  std::int64_t product = 1;
  bool has_zero = false;
  for (const std::int64_t length : lengths_) {
    if (length < 0) {
      fail(ErrorKind::invalid_shape, "shape {} has a negative length", to_string(*this));
    }
    if (length == 0) {
      has_zero = true;
    } else if (__builtin_mul_overflow(product, length, &product)) {
      fail(ErrorKind::invalid_shape, "shape {} has too many elements to count", to_string(*this));
    }
  }
  elements_ = has_zero ? 0 : static_cast<std::size_t>(product);
}

std::int64_t Shape::operator[](std::size_t axis) const {
  if (axis >= rank()) {
    fail(ErrorKind::invalid_argument, "shape {} has no axis {}", to_string(*this), axis);
  }
  return lengths_[axis];
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.lengths(), ", "));
}

}  // namespace ingot
