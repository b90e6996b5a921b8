#pragma once

#include "compiler/analysis/lane_analysis.hpp"
#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// Builds the step function, which runs `thread` for a whole vector of threads and returns
/// `kFinished`. Barriers are still calls in it, and its variables are still in memory.
llvm::Function& vectorize(llvm::Function& thread, const LaneAnalysis& analysis,
                          const LaneLayout& layout, const VectorUnit& unit);

}  // namespace ingot::compiler
