#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ingot::detail {

inline constexpr std::size_t kDigestBytes = 16;

/// XXH3's 128 bits, big-endian. It detects accidents, not forgery.
std::string digest(std::string_view bytes);

/// Depends on where each part ends, too.
std::string digest_parts(std::initializer_list<std::string_view> parts);

}  // namespace ingot::detail
