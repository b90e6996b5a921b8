#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace ingot::backend::cuda {

/// NVIDIA's GPUs in the driver's order, at least one. Throws, with the reason, if there are none.
std::vector<Gpu> find_gpus();

}  // namespace ingot::backend::cuda
