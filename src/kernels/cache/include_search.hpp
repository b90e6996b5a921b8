// An `index` request reads the disk, so its answer holds only while the disk would give the same.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

namespace ingot::detail {

bool are_unchanged(const protocol::Files& includes);

/// A digest of which files exist, among all those that a search for one of the source's headers
/// could have tried. It changes when a new header shadows one, or answers a `__has_include`.
/// Empty if the names that the source asks for cannot be told without preprocessing it.
std::optional<std::string> include_search_state(const protocol::Source& source,
                                                const protocol::Files& includes,
                                                const std::vector<std::string>& standard_headers);

}  // namespace ingot::detail
