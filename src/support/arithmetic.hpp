#pragma once

#include <concepts>
#include <type_traits>

namespace ingot::detail {

template <std::unsigned_integral T>
constexpr T divide_rounding_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <std::unsigned_integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_rounding_up(value, multiple) * multiple;
}

}  // namespace ingot::detail
