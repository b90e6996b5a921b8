#pragma once

#include <cstddef>

namespace ingot::backend::cpu {

/// Shipped kernels read a little too far, so this much can be read after any memory they are given.
inline constexpr std::size_t kSlackBytes = 1024;

}  // namespace ingot::backend::cpu
