#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/recent_kernels.hpp"

namespace ingot::backend::cuda {

/// A CUDA stream that does not synchronize with the default one.
std::unique_ptr<Queue> make_queue(Context context);

/// The queue must be one of those.
RecentKernels& recent_kernels(Queue& queue);

}  // namespace ingot::backend::cuda
