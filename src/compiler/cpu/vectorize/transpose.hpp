// Between memory's order, where each thread's members are adjacent, and one vector per member.
#pragma once

#include "compiler/cpu/vectorize/lanes.hpp"

namespace ingot::compiler {

Parts rows_to_parts(llvm::IRBuilderBase& builder, const VectorUnit& unit, llvm::Value* rows,
                    unsigned members);
llvm::Value* parts_to_rows(llvm::IRBuilderBase& builder, const VectorUnit& unit,
                           const Parts& parts);

/// A shuffle whose mask is `source(i)` for `i` below `count`.
llvm::Value* permute(llvm::IRBuilderBase& builder, llvm::Value* first, llvm::Value* second,
                     unsigned count, llvm::function_ref<int(unsigned)> source);

inline llvm::Value* permute(llvm::IRBuilderBase& builder, llvm::Value* vector, unsigned count,
                            llvm::function_ref<int(unsigned)> source) {
  return permute(builder, vector, llvm::PoisonValue::get(vector->getType()), count, source);
}

}  // namespace ingot::compiler
