#pragma once

#include <concepts>
#include <initializer_list>
#include <span>

namespace ingot {

/// A parameter that takes a braced list or any contiguous range. It borrows the elements, so use
/// it for parameters only.
template <class T>
class List : public std::span<const T> {
 public:
  constexpr List() = default;
  constexpr List(std::initializer_list<T> values)
      : std::span<const T>(values.begin(), values.size()) {}

  template <class Range>
    requires std::convertible_to<const Range&, std::span<const T>>
  constexpr List(const Range& values) : std::span<const T>(values) {}
};

}  // namespace ingot
