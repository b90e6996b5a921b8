// The accesses that a later one could race with, for each granule of memory that is written.
//
// Of stores, the last is enough, since any two that are not ordered have been reported. Loads may
// be unordered among themselves, and so may atomics. Of each such class, two witnesses are kept:
// the last, and the one that is least ordered with it. Threads nest in SIMD-groups and those in
// threadgroups, so whatever races with any access of the class races with one of the two.
#pragma once

#include <array>
#include <bit>
#include <optional>

#include "sanitizer/span.hpp"

namespace ingot::sanitizer {

enum class Witnesses : std::uint8_t { loads, atomic_loads, atomic_writes };
inline constexpr std::size_t kWitnessClasses = 3;

/// The granules of a span in which each access has whole ones to itself.
struct Granules {
  std::size_t first;
  std::ptrdiff_t step;  ///< From one access to the next.
  std::size_t accesses;
  std::size_t each;
  Stamp stamp;

  /// Folds `visit(stamp in the array, stamp of the access)` over them with `|`. Without a branch in
  /// `visit`, the common case is vector code.
  [[gnu::always_inline]] Stamp fold(Stamp* stamps, const auto& visit) const {
    const auto [start, distance, count, width, own] = *this;
    Stamp result = 0;
    stamps += start;
    if (distance == 1 && count == protocol::kSimdWidth) [[likely]] {
      // With a constant count there is no loop left.
      for (std::size_t i = 0; i < protocol::kSimdWidth; ++i) result |= visit(stamps[i], own + i);
      return result;
    }
    if (distance == 1) {
      for (std::size_t i = 0; i < count; ++i) result |= visit(stamps[i], own + i);
      return result;
    }
    for (std::size_t part = 0; part < width; ++part) {
      for (std::size_t i = 0; i < count; ++i) {
        result |= visit(
            stamps[static_cast<std::ptrdiff_t>(i) * distance + static_cast<std::ptrdiff_t>(part)],
            own + i);
      }
    }
    return result;
  }
};

/// Arrays with a stamp for each granule of a stretch of memory. A class that the kernel lacks has
/// none.
struct History {
  struct Pair {
    Stamp* last = nullptr;  ///< Its first flag says whether there is another.
    Stamp* other = nullptr;
  };

  std::uint64_t start = 0;  ///< The address of the first granule.
  unsigned shift = 0;       ///< The logarithm of a granule's size.
  Stamp* stores = nullptr;
  std::array<Pair, kWitnessClasses> pairs = {};

  /// Points the arrays that `usage` needs at what `take(is_common)` returns. The others are touched
  /// only by sharing and by atomics.
  void lay_out(const protocol::Usage& usage, const auto& take) {
    stores = take(true);
    const std::array needed = {
        usage.has(AccessKind::load), usage.has(AccessKind::atomic_load),
        usage.has(AccessKind::atomic_store) || usage.has(AccessKind::atomic_update)};
    for (std::size_t index = 0; index < kWitnessClasses; ++index) {
      if (needed[index]) pairs[index] = {take(index == 0), take(false)};
    }
  }

  [[nodiscard]] const Pair& operator[](Witnesses kind) const {
    return pairs[static_cast<std::size_t>(kind)];
  }
  [[nodiscard]] std::size_t granule_of(std::uint64_t address) const {
    return (address - start) >> shift;
  }

  /// Nothing if the kernel has atomics here, or if accesses share a granule.
  [[nodiscard]] std::optional<Granules> granules_of(const Span& span) const {
    const std::int64_t stride = span.count == 1 ? span.size : span.stride;
    const std::uint64_t fraction = (span.address | stride | span.size) & ((1U << shift) - 1);
    if (fraction != 0 || std::abs(stride) < span.size ||
        (*this)[Witnesses::atomic_loads].last != nullptr ||
        (*this)[Witnesses::atomic_writes].last != nullptr) {
      return std::nullopt;
    }
    return Granules{granule_of(span.address), stride >> shift, span.count, span.size >> shift,
                    span.stamp};
  }
};

}  // namespace ingot::sanitizer
