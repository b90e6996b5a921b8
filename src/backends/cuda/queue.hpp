#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "backends/cuda/driver.hpp"
#include "backends/cuda/recent_kernels.hpp"

namespace ingot::backend::cuda {

/// A CUDA stream that does not synchronize with the default one.
std::unique_ptr<Queue> make_queue(Context context);
/// One to record a graph from, in which each kernel is set up while the one before it still runs.
/// The graph is to run on `player`.
std::unique_ptr<Queue> make_graph_queue(Context context, const Queue& player);
/// See `Device::adopt_queue` and `Device::new_outside_queue`.
std::unique_ptr<Queue> borrow_queue(Context context, StreamHandle stream);
std::unique_ptr<Queue> make_outside_queue(Context context);

// The queue of these must be one of those.

/// What is enqueued on the result follows all of the queue's work, held launches included.
StreamHandle stream_for_work(Queue& queue);
RecentKernels& recent_kernels(Queue& queue);

}  // namespace ingot::backend::cuda
