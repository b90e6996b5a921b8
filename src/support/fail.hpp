#pragma once

#include <fmt/core.h>

#include "ingot/error.hpp"

namespace ingot::detail {

[[noreturn]] void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args values);

/// Throws an `Error`. Formatting happens out of line, so a check adds little to a hot path.
template <class... Values>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Values&...> format,
                       const Values&... values) {
  throw_formatted(kind, format, fmt::make_format_args(values...));
}

/// What `errno` means, safely from any thread.
std::string describe_errno(int code);

}  // namespace ingot::detail
