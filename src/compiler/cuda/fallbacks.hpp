// What becomes of accesses whose test has failed.
#pragma once

#include "compiler/bounds/bounds.hpp"

namespace ingot::compiler {

/// Whether it is either made as it is or not at all. Half a number is of no use.
bool is_all_or_nothing(const MemoryAccess& access);

/// An access that is left out gives zero.
void make_only_if(const MemoryAccess& access, llvm::Value* condition);

/// Has it touch only what lies inside its bounds, at any alignment.
void make_carefully(const MemoryAccess& access, Bounds bounds);

}  // namespace ingot::compiler
