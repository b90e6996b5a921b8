#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::detail {

/// Up to `count` of the candidates that `name` could be a mistake for, likeliest first.
std::vector<std::string_view> near_names(std::string_view name,
                                         std::span<const std::string> candidates,
                                         std::size_t count);

}  // namespace ingot::detail
