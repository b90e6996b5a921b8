#pragma once

#include <cstddef>
#include <string_view>

namespace ingot::detail {

/// The MSL type that moves 1, 2, 4, 8 or 16 bytes unchanged, so that dtypes can share a kernel.
constexpr std::string_view bits_type(std::size_t bytes) {
  switch (bytes) {
    case 1: return "uchar";
    case 2: return "ushort";
    case 4: return "uint";
    case 8: return "ulong";
    default: return "uint4";
  }
}

}  // namespace ingot::detail
