#pragma once

#include <functional>
#include <memory>

#include "backends/backend.hpp"

namespace ingot::backend::cpu {

/// A queue with a worker thread of its own.
std::unique_ptr<Queue> make_queue(Device& device);

/// Makes `call` in order with the other work of such a queue.
void enqueue_call(Queue& queue, std::function<void()> call);

}  // namespace ingot::backend::cpu
