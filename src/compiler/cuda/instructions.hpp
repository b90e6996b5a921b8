#pragma once

#include <llvm/IR/IRBuilder.h>

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Picks NVIDIA's own instructions where LLVM's choice would do more than MSL asks: fast math,
/// saturating conversions, and the scope of atomics.
void select_cuda_instructions(Compilation& compilation);

/// Asks for any address, valid or not, to be in the cache that all multiprocessors share.
llvm::Value* create_prefetch(llvm::IRBuilderBase& builder, llvm::Value* address);
bool is_prefetch(const llvm::Instruction& instruction);

}  // namespace ingot::compiler
