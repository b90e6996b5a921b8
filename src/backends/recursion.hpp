#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "backends/backend.hpp"
#include "protocol/limits.hpp"
#include "support/fail.hpp"

namespace ingot::backend {

/// A copy of an argument block, with the word of `protocol::Program::overflow_offset` filled in.
struct WatchedBlock {
  WatchedBlock(std::span<const std::byte> block, std::uint32_t offset, std::uint32_t* word) {
    std::ranges::copy(block, bytes.begin());
    std::memcpy(&bytes[offset], static_cast<const void*>(&word), sizeof word);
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
