#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "backends/backend.hpp"
#include "protocol/limits.hpp"
#include "support/fail.hpp"

namespace ingot::backend {

/// Fills in the field at `protocol::Program::overflow_offset`.
inline void set_overflow_word(std::span<std::byte> block, std::uint32_t offset,
                              std::uint32_t* word) {
  std::memcpy(&block[offset], static_cast<const void*>(&word), sizeof word);
}

/// A copy of an argument block, with that field filled in.
struct WatchedBlock {
  WatchedBlock(std::span<const std::byte> block, std::uint32_t offset, std::uint32_t* word) {
    std::ranges::copy(block, bytes.begin());
    set_overflow_word(bytes, offset, word);
  }

  alignas(protocol::kArgumentBlockAlignment) std::array<std::byte, kMaxArgumentBlockBytes> bytes;
};

/// For a kernel that has set that word.
[[noreturn]] inline void refuse_deep_recursion(std::string_view kernel) {
  detail::fail(ErrorKind::limit_exceeded,
               "kernel '{}' recursed more than {} calls deep, so what it wrote is wrong", kernel,
               protocol::kMaxRecursionDepth);
}

}  // namespace ingot::backend
