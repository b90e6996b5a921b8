#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ingot/export.hpp"

namespace ingot {

/// The lengths of an array's axes, slowest first. `{}` is a scalar's shape, and a length may be 0.
/// A negative length or an element count beyond 63 bits throws `invalid_shape`.
class INGOT_API Shape {
 public:
  template <std::integral... Lengths>
  Shape(Lengths... lengths)
      : Shape(std::vector<std::int64_t>{static_cast<std::int64_t>(lengths)...}) {}
  Shape(std::vector<std::int64_t> lengths);

  [[nodiscard]] std::size_t rank() const noexcept { return lengths_.size(); }
  [[nodiscard]] std::size_t elements() const noexcept { return elements_; }
  [[nodiscard]] std::span<const std::int64_t> lengths() const noexcept { return lengths_; }

  /// Throws `invalid_argument` unless `axis < rank()`.
  std::int64_t operator[](std::size_t axis) const;

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  std::vector<std::int64_t> lengths_;
  std::size_t elements_ = 1;
};

/// For example `[2, 3]`.
INGOT_API std::string to_string(const Shape& shape);

}  // namespace ingot
