#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include "ingot/dtype.hpp"

namespace ingot::detail {

/// Conversion to an integer truncates and saturates, and NaN gives 0, as in a kernel.
template <Element T>
T convert(double value) {
  if constexpr (std::same_as<T, bool>) {
    return value != 0;
  } else if constexpr (std::integral<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
  } else {
    return T(static_cast<float>(value));
  }
}

}  // namespace ingot::detail
