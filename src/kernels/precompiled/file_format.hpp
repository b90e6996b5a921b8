// The frame around an archive, which no version may change:
//
//   bytes 0-7    "\x89INGOT\r\n", which text conversions damage visibly
//   bytes 8-15   the format's version, little-endian
//   bytes 16-23  the payload's length, little-endian
//   bytes 24-39  the payload's digest
//
// The payload is a `protocol::Archive`. Version 2 may name a language version and resource
// arguments, which a reader of version 1 would get wrong.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "protocol/archive.hpp"

namespace ingot::detail {

inline constexpr std::size_t kMaxPrecompiledBytes = std::size_t{1} << 30;

/// How much of a file `starts_like_precompiled` needs.
inline constexpr std::size_t kSignatureBytes = 6;

bool starts_like_precompiled(std::string_view bytes);

std::string pack_archive(const protocol::Archive& archive);
/// Throws `invalid_library`, `unsupported_version` or `limit_exceeded`, calling the bytes `name`.
protocol::Archive unpack_archive(std::string_view name, std::string_view bytes);

}  // namespace ingot::detail
