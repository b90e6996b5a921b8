#pragma once

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// Replaces each function with its step function, which runs it for a whole vector of threads and
/// returns `kFinished`. Barriers are still calls in it, and its variables are still in memory.
void vectorize(Compilation& compilation);

}  // namespace ingot::compiler
