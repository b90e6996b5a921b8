// An `index` request reads the disk, so its answer holds only while the disk would give the same.
#pragma once

#include "protocol/messages.hpp"

namespace ingot::detail {

/// Whether the included files still have their text, and each path that the preprocessor tried
/// would still give the same answer. A new header that shadows another, or that a `__has_include`
/// asked for, lies at such a path.
bool matches_disk(const protocol::Response& response);

}  // namespace ingot::detail
