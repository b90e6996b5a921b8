#include "support/fail.hpp"

#include <fmt/format.h>

#include <system_error>

namespace ingot::detail {

void throw_formatted(ErrorKind kind, fmt::string_view format, fmt::format_args values) {
  throw Error(kind, fmt::vformat(format, values));
}

std::string describe_errno(int code) { return std::generic_category().message(code); }

}  // namespace ingot::detail
