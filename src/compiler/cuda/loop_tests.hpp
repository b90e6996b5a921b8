#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// For an access, the condition under which it needs no guard in any round of its loop.
using LoopTests = llvm::DenseMap<const llvm::Instruction*, llvm::Value*>;

/// An address that advances evenly stays inside its bounds if it starts and ends there. This tests
/// that before each innermost loop, and gives the loop a version without those guards, which
/// NVIDIA's assembler can unroll. Lanes must not part around a loop that has a barrier or a
/// SIMD-group function, so such a loop stays single, and its tests are returned.
LoopTests test_before_loops(llvm::Function& function);

}  // namespace ingot::compiler
