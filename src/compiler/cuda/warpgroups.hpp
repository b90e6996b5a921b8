// Hopper's `wgmma`, behind the primitives whose names start with `__ingot_warpgroup_`.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// The library passes a product the addresses of its sums and of any left factor in registers. This
/// loads those before the call and stores the sums after it, so that they can live in registers.
void take_sums_by_value(llvm::Module& module);

/// It holds before and after `lower_warpgroups`.
bool uses_warpgroups(const llvm::Module& module);

/// LLVM has no intrinsic for a product, so these primitives become inline assembly.
void lower_warpgroups(Compilation& compilation);

}  // namespace ingot::compiler
