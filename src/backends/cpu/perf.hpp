#pragma once

#include "backends/cpu/image.hpp"

namespace ingot::backend::cpu {

/// Gives Linux's `perf` the image's name, in `/tmp/perf-PID.map`, and its code and lines, in a
/// `/tmp/jit-PID.dump` for `perf inject --jit`. Throws if those cannot be written.
void announce_to_perf(const Image& image, const protocol::Commentary& commentary);

}  // namespace ingot::backend::cpu
