#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

namespace ingot {

/// A size along up to three axes. A dispatch checks that each is from 1 to 2^32 - 1.
struct Size {
  std::int64_t x = 1;
  std::int64_t y = 1;
  std::int64_t z = 1;

  constexpr Size() = default;

  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Size(X width, Y height = 1, Z depth = 1)
      : x(saturated(width)), y(saturated(height)), z(saturated(depth)) {}

  friend bool operator==(const Size&, const Size&) = default;

 private:
  template <std::integral T>
  static constexpr std::int64_t saturated(T length) {
    const auto value = static_cast<std::int64_t>(length);
    return std::unsigned_integral<T> && value < 0 ? std::numeric_limits<std::int64_t>::max()
                                                  : value;
  }
};

/// A grid counted in threads, as in Metal's `dispatchThreads`. Threadgroups at its edges shrink.
struct Threads {
  Size size;

  constexpr explicit Threads(Size count) : size(count) {}
  template <std::integral X, std::integral Y, std::integral Z = int>
  constexpr explicit Threads(X width, Y height, Z depth = 1) : size(width, height, depth) {}
};

/// A grid counted in whole threadgroups, as in Metal's `dispatchThreadgroups`.
struct Threadgroups {
  Size size;

  constexpr explicit Threadgroups(Size count) : size(count) {}
  template <std::integral X, std::integral Y, std::integral Z = int>
  constexpr explicit Threadgroups(X width, Y height, Z depth = 1) : size(width, height, depth) {}
};

}  // namespace ingot
