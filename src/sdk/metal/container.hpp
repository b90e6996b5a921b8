// The files that the stand-ins for `metal` and `metallib` write, whether they are called `.air` or
// `.metallib`: a list of precompiled libraries, each of which holds one source and its options.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::sdk {

std::string pack_units(const std::vector<std::string_view>& units);
/// They point into `bytes`. Throws `invalid_library` or `unsupported_version`, with `name`.
std::vector<std::string_view> unpack_units(std::string_view name, std::string_view bytes);

}  // namespace ingot::sdk
