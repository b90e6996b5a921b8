#pragma once

#include <algorithm>
#include <cstring>
#include <type_traits>
#include <utility>

#include "backends/cpu/memory.hpp"
#include "protocol/checks.hpp"
#include "sanitizer/ordering.hpp"

namespace ingot::sanitizer {

/// One thread's access.
struct Touch {
  Stamp stamp;
  std::uint64_t address;
  std::uint32_t size;
  std::byte* value = nullptr;  ///< What a store brings, or where a load delivers.

  [[nodiscard]] std::byte* memory() const { return backend::cpu::to_pointer(address); }
};

/// The accesses of consecutive threads to evenly spaced addresses. Most come in long spans, which
/// can be checked and copied at once.
struct Span {
  Stamp stamp;
  std::uint64_t address;
  std::int64_t stride;
  std::uint32_t count;
  std::uint32_t size;
  std::byte* values = nullptr;

  [[nodiscard]] Touch operator[](std::uint32_t index) const {
    return {stamp + index, address + index * stride, size,
            values == nullptr ? nullptr : values + std::size_t{index} * size};
  }
  /// What follows the first `skipped` accesses.
  [[nodiscard]] Span after(std::uint32_t skipped) const {
    const Touch first = (*this)[skipped];
    return {first.stamp, first.address, stride, count - skipped, size, first.value};
  }
  /// The first byte that any access touches, and the one past the last.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> reach() const {
    const std::uint64_t last = address + (count - 1) * stride;
    return {std::min(address, last), std::max(address, last) + size};
  }
  void for_each(const auto& visit) const {
    for (std::uint32_t index = 0; index < count; ++index) visit((*this)[index]);
  }

  [[gnu::always_inline]] void load() const {
    copy(values, size, backend::cpu::to_pointer(address), stride);
  }
  [[gnu::always_inline]] void store() const {
    copy(backend::cpu::to_pointer(address), stride, values, size);
  }

 private:
  [[gnu::always_inline]] void copy(std::byte* to, std::int64_t to_step, const std::byte* from,
                                   std::int64_t from_step) const {
    // With a constant size, a copy is one instruction.
    switch (size) {
      case 2: return copy_elements<2>(to, to_step, from, from_step, count);
      case 4: return copy_elements<4>(to, to_step, from, from_step, count);
      default:
        const bool is_dense = to_step == from_step;
        for (std::int64_t i = 0; i < (is_dense ? 1 : count); ++i) {
          std::memcpy(to + i * to_step, from + i * from_step, is_dense ? count * size : size);
        }
    }
  }

  template <std::int64_t kSize>
  [[gnu::always_inline]] static void copy_elements(std::byte* to, std::int64_t to_step,
                                                   const std::byte* from, std::int64_t from_step,
                                                   std::int64_t count) {
    constexpr std::int64_t kBlock = 16 / kSize;
    std::int64_t i = 0;
    if (to_step == kSize && from_step == kSize) {
      if (count == protocol::kSimdWidth)
        return void(std::memcpy(to, from, kSize * protocol::kSimdWidth));
      for (; i + kBlock <= count; i += kBlock) std::memcpy(to + i * kSize, from + i * kSize, 16);
    } else if (to_step == kSize && from_step == 0) {
      std::array<std::conditional_t<kSize == 2, std::uint16_t, std::uint32_t>, kBlock> block;
      std::memcpy(block.data(), from, kSize);
      block.fill(block[0]);
      for (; i + kBlock <= count; i += kBlock) std::memcpy(to + i * kSize, block.data(), 16);
    }
    for (; i < count; ++i) std::memcpy(to + i * to_step, from + i * from_step, kSize);
  }
};

}  // namespace ingot::sanitizer
