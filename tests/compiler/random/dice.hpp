#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace ingot::test::random {

/// Gives the same choices with every standard library, which distributions do not. For the same
/// reason, callers never roll in two operands of one call, whose order is up to the compiler.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  unsigned below(std::uint64_t limit) { return static_cast<unsigned>(bits() % limit); }
  unsigned between(unsigned low, unsigned high) { return low + below(high - low + 1); }
  bool chance(unsigned percent) { return below(100) < percent; }

  template <class Range>
  auto pick(const Range& choices) {
    return *std::next(std::begin(choices), below(std::size(choices)));
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick<std::initializer_list<T>>(choices);
  }

  template <class Enum>
  Enum enumerator() {
    return static_cast<Enum>(below(static_cast<unsigned>(Enum::count)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace ingot::test::random
