#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// NVIDIA's GPUs in the driver's order, at least one. Throws, with the reason, if there are none.
std::vector<Gpu> find_gpus();

/// Null for another back end's device.
Context context_of(Device& device);

}  // namespace ingot::backend::cuda
