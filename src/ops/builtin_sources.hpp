#pragma once

#include <span>
#include <string_view>

namespace ingot::detail {

struct BuiltinSource {
  std::string_view name;
  std::string_view text;
};

/// The files of `ops/kernels`, which the build puts into the library.
std::span<const BuiltinSource> builtin_sources();

}  // namespace ingot::detail
