#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Takes the finished entry point. Before it first touches device memory, it will wait for the
/// kernel before it to end, and let the next one start. Only a launch that asks for it overlaps
/// with its neighbours that way. `protocol::kBesideLastOffset` can put the wait off until its end.
///
/// Prefetches and `__ingot_load_early` do not count. The host is told which buffers the latter
/// read.
void await_earlier_kernel(Compilation& compilation);

}  // namespace ingot::compiler
