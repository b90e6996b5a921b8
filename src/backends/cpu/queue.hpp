#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace ingot::backend::cpu {

/// A queue with a worker thread of its own.
std::unique_ptr<Queue> make_queue(Device& device);

}  // namespace ingot::backend::cpu
