#pragma once

#include <cstddef>

namespace ingot::backend::cpu {

/// Shipped kernels read a little too far, and nothing guards a pointer to memory that the launch
/// has not declared. So this much can be read after any memory of ours.
inline constexpr std::size_t kSlackBytes = 1024;

}  // namespace ingot::backend::cpu
