#pragma once

#include <vector>

#include "backends/backend.hpp"

namespace ingot::backend::metal {

/// Empty if the system has no Metal. Throws, with the reason, if it has that but no GPU.
std::vector<Gpu> find_gpus();

/// Whether the system has Metal, but is older than macOS 26.
bool lacks_metal_4();

}  // namespace ingot::backend::metal
