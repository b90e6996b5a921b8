#pragma once

#include "protocol/archive.hpp"

namespace ingot::detail {

/// Throws `std::runtime_error` unless the loader and the launcher can use the archive's offsets,
/// sizes and indices as they do the compiler's. What the code does is beyond checking.
void validate(const protocol::Archive& archive);

}  // namespace ingot::detail
