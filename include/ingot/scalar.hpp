#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "ingot/dtype.hpp"
#include "ingot/export.hpp"

namespace ingot {

/// A number on the host. It keeps 64-bit integers exact.
class INGOT_API Scalar {
 public:
  template <std::signed_integral T>
  Scalar(T value) : value_(std::int64_t{value}) {}
  template <std::unsigned_integral T>
  Scalar(T value) : value_(std::uint64_t{value}) {}
  template <std::floating_point T>
  Scalar(T value) : value_(static_cast<double>(value)) {}

  [[nodiscard]] bool is_integer() const noexcept { return !std::holds_alternative<double>(value_); }
  [[nodiscard]] double to_double() const noexcept;
  /// The value cast to `dtype` as `astype` would, in the low bits.
  [[nodiscard]] std::uint64_t bits_as(DType dtype) const;

 private:
  std::variant<std::int64_t, std::uint64_t, double> value_;
};

}  // namespace ingot
