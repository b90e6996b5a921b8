// One call of checked code: the same access by the active lanes of a SIMD-group.
#pragma once

#include <bit>
#include <cstring>

#include "backends/cpu/memory.hpp"
#include "sanitizer/history.hpp"

namespace ingot::sanitizer {

inline constexpr std::uint32_t kAllLanes = ~0U;

[[gnu::always_inline]] inline void for_each_lane(std::uint32_t lanes, const auto& visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<unsigned>(std::countr_zero(lanes)));
}

/// For a body that is small enough to unroll or vectorize.
[[gnu::always_inline]] inline void for_each_lane_quickly(std::uint32_t lanes, const auto& visit) {
  if (lanes != kAllLanes) return for_each_lane(lanes, visit);
  for (unsigned lane = 0; lane < protocol::kSimdWidth; ++lane) visit(lane);
}

/// Passes a common size as a constant, so that a copy of it is one instruction.
[[gnu::always_inline]] inline void with_size(std::uint32_t size, const auto& use) {
  switch (size) {
    case 1: return use(std::integral_constant<std::uint32_t, 1>());
    case 2: return use(std::integral_constant<std::uint32_t, 2>());
    case 4: return use(std::integral_constant<std::uint32_t, 4>());
    case 8: return use(std::integral_constant<std::uint32_t, 8>());
    case 16: return use(std::integral_constant<std::uint32_t, 16>());
    default: return use(size);
  }
}

struct Request {
  const protocol::Site& site;
  Stamp stamp;  ///< Lane 0's.
  std::uint32_t lanes;
  const std::uint64_t* pointers;
  std::byte* values;
  std::int32_t variable = protocol::kAnyVariable;
  std::uint64_t tag = 0;  ///< That all the lanes' pointers have.

  [[nodiscard]] bool is_atomic() const {
    return site.kind != AccessKind::load && site.kind != AccessKind::store;
  }
  [[nodiscard]] std::uint64_t address(unsigned lane) const { return pointers[lane] - tag; }
  [[nodiscard]] Touch touch(unsigned lane) const {
    return {stamp + lane, address(lane), site.size};
  }

  /// Gives a lane's atomic operation its address.
  void direct(unsigned lane, std::uint64_t to) const {
    std::memcpy(values + lane * sizeof to, &to, sizeof to);
  }

  /// Carries the access out. A lane's memory lies `lane * stride` beyond its address.
  void perform(std::uint64_t stride = 0) const {
    const auto memory = [pointers = pointers, tag = tag, stride](unsigned lane) {
      return backend::cpu::to_pointer(pointers[lane] - tag + lane * stride);
    };
    if (is_atomic()) {
      return for_each_lane_quickly(lanes, [&](unsigned lane) {
        direct(lane, reinterpret_cast<std::uint64_t>(memory(lane)));
      });
    }
    std::byte* slots = values;
    with_size(site.size, [&](auto size) {
      if (site.kind == AccessKind::load) {
        for_each_lane_quickly(
            lanes, [&](unsigned lane) { std::memcpy(slots + lane * size, memory(lane), size); });
      } else {
        for_each_lane_quickly(
            lanes, [&](unsigned lane) { std::memcpy(memory(lane), slots + lane * size, size); });
      }
    });
  }
};

}  // namespace ingot::sanitizer
