#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// Emits what surrounds one vector's step. `step` emits the call, and gives the state after it.
using AroundStep =
    llvm::function_ref<void(llvm::Value* vector, llvm::function_ref<llvm::Value*()> step)>;
/// Emits a loop over a threadgroup's vectors, which resumes them at that state.
using VectorLoop = llvm::function_ref<void(llvm::Value* state, AroundStep around)>;

/// Emits the running of a threadgroup with barriers. `states` has room for a word for each vector.
void run_in_rounds(llvm::IRBuilderBase& builder, llvm::Function& step, const LaneLayout& layout,
                   llvm::Value* threads, llvm::Value* states, VectorLoop loop);

}  // namespace ingot::compiler
