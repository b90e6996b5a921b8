#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// A CUDA stream that does not synchronize with the default one.
std::unique_ptr<Queue> make_queue(Context context);

}  // namespace ingot::backend::cuda
