#pragma once

#include <functional>

#include "backends/backend.hpp"
#include "backends/metal/memory.hpp"
#include "backends/metal/transfers.hpp"

namespace ingot::backend::metal {

/// What a device's queues share.
struct Resources {
  const Device* owner;
  Id device;
  const Memory* memory;
  Transfers* transfers;
  Samplers* samplers;
  Id residency_set;
};

/// An `MTLCommandQueue` of its own.
std::unique_ptr<Queue> make_queue(const Resources& resources);

/// Lets `encode(command_buffer)` add encoders of its own to such a queue, inside a `Pool`.
void encode_into(Queue& queue, const std::function<void(Id)>& encode);

}  // namespace ingot::backend::metal
