#pragma once

#include <functional>
#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

/// Captures the work as a CUDA graph.
std::unique_ptr<Recording> record_graph(Context context, const Queue& player,
                                        const std::function<void(Queue&)>& work);

}  // namespace ingot::backend::cuda
