#pragma once

#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// Builds the `protocol::CpuEntry`. For each threadgroup it steps every vector of threads in turn,
/// and does so again until none has stopped at a barrier.
void create_driver(Compilation& compilation);

}  // namespace ingot::compiler
