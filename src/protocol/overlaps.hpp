#pragma once

#include <array>
#include <cstdint>

namespace ingot::protocol {

/// Which of a launch's buffers share storage. Code is specialized on that, so that it may treat all
/// others as apart.
struct Overlaps {
  /// A bit for each buffer index. The sets are disjoint and in descending order, so that equal
  /// overlaps compare equal. The few launches that have more sets get some of them merged.
  std::array<std::uint32_t, 4> sets = {};

  /// One bit, above those of the buffers, stands for every texture. Alone in a set, it says that
  /// textures overlap each other.
  static constexpr std::uint32_t kTextures = 1U << 31;

  static constexpr Overlaps all() { return {{~0U}}; }

  /// Puts these buffers in one set, with all that they already overlap.
  void join(std::uint32_t buffers);

  [[nodiscard]] bool empty() const { return sets[0] == 0; }
  /// 0 for a buffer that is in none.
  [[nodiscard]] std::uint32_t set_of(std::uint32_t bit) const;
  /// The sets that hold one of these buffers. Buffers that are only read need not be told apart.
  [[nodiscard]] Overlaps involving(std::uint32_t buffers) const;
  /// Whether code that allows for these overlaps allows for the others too.
  [[nodiscard]] bool includes(const Overlaps& others) const;

  friend bool operator==(const Overlaps&, const Overlaps&) = default;
};

}  // namespace ingot::protocol
