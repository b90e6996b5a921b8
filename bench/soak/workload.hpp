#pragma once

#include <cstdint>
#include <functional>
#include <ingot/device.hpp>

namespace soak {

struct Options {
  std::uint64_t dispatches = 1'000'000;  ///< By all threads together.
  std::uint32_t threads = 8;
  std::uint32_t intervals = 20;
  std::uint32_t seed = 1;
};

/// Called by one thread at a time while the others go on, with the count of dispatches so far.
using Observer = std::function<void(std::uint64_t)>;

/// Has threads on their own streams do a random mix of work on shared objects, and calls `observer`
/// after each interval. Returns how many results were compared; throws if one was wrong.
std::uint64_t run(const ingot::Device& device, const Options& options, const Observer& observer);

}  // namespace soak
