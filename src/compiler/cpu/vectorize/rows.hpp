#pragma once

#include "compiler/cpu/vectorize/lanes.hpp"

namespace ingot::compiler {

/// A value that is about to be stored, in memory's order. Where each member of a `float4` is the
/// same function of the same member of loaded ones, that function is applied to the rows as they
/// were loaded, and neither side is transposed.
llvm::Value* rows_of(Lanes& lanes, llvm::Value* original);

/// The members of a value that has been loaded.
Parts parts_of(Lanes& lanes, llvm::Value* rows, unsigned members);

}  // namespace ingot::compiler
