// Threads that return while others of their SIMD-group go on to a barrier must not hold it up, and
// must finish before it.
#pragma once

#include "compiler/analysis/lane_analysis.hpp"

namespace ingot::compiler {

/// Gives each such way out its own copy of the remaining code. Returns the blocks where the copies
/// start, each of which has one predecessor. Control flow needs canonicalizing again afterwards.
llvm::SmallVector<llvm::BasicBlock*> separate_early_exits(llvm::Function& function,
                                                          const LaneAnalysis& analysis);

bool is_early_exit(const llvm::BasicBlock& block);

}  // namespace ingot::compiler
