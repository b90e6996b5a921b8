// One call of checked code: the same access by the active lanes of a SIMD-group.
#pragma once

#include <bit>

#include "protocol/checks.hpp"
#include "sanitizer/span.hpp"

namespace ingot::sanitizer {

inline void for_each_bit(std::uint32_t bits, const auto& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<unsigned>(std::countr_zero(bits)));
}

struct Request {
  const protocol::Site& site;
  Stamp stamp;  ///< Lane 0's.
  std::uint32_t lanes;
  const protocol::LanePointers& pointers;
  std::byte* values;
  std::int32_t variable = protocol::kAnyVariable;
  std::uint64_t tag = 0;  ///< That all the lanes' pointers have.

  [[nodiscard]] bool is_atomic() const {
    return site.kind != AccessKind::load && site.kind != AccessKind::store;
  }
  [[nodiscard]] std::uint64_t pointer(unsigned lane) const {
    return pointers.leaders[lane >> pointers.run_bits] +
           (lane & ((1U << pointers.run_bits) - 1)) * std::int64_t{pointers.stride};
  }
  [[nodiscard]] std::uint64_t address(unsigned lane) const { return pointer(lane) - tag; }

  /// Gives a lane's atomic operation its address.
  void direct(unsigned lane, std::uint64_t to) const {
    std::memcpy(values + lane * sizeof to, &to, sizeof to);
  }

  /// Visits the active lanes of each run, cut where one is inactive.
  [[gnu::always_inline]] void for_each_span(const auto& visit) const {
    const unsigned run = 1U << pointers.run_bits;
    const std::uint32_t size = site.size;
    if (lanes == ~0U) [[likely]] {
      const std::uint64_t* leader = pointers.leaders.data();
      Span span{stamp, 0, pointers.stride, run, size, values};
      for (const Stamp end = span.stamp + protocol::kSimdWidth; span.stamp != end;
           span.stamp += run) {
        span.address = *leader++ - tag;
        visit(Span(span));
        span.values += std::size_t{run} * size;
      }
      return;
    }
    for (std::uint64_t rest = lanes; rest != 0;) {
      const unsigned first = std::countr_zero(rest);
      const unsigned count =
          std::min<unsigned>(std::countr_one(rest >> first), run - (first & (run - 1)));
      visit(Span{stamp + first, address(first), pointers.stride, count, size,
                 values + std::size_t{first} * size});
      rest &= ~std::uint64_t{0} << (first + count);
    }
  }

  /// Carries out a load or a store, or directs atomics to their addresses.
  void perform() const {
    if (is_atomic())
      return for_each_bit(lanes, [&](unsigned lane) { direct(lane, address(lane)); });
    for_each_span(
        [&](const Span& span) { site.kind == AccessKind::load ? span.load() : span.store(); });
  }
};

}  // namespace ingot::sanitizer
