#pragma once

#include "compiler/bounds/bounds.hpp"

namespace ingot::compiler {

/// These call a routine that takes any alignment, and moves just the bytes that lie inside. A
/// kernel that reads the end of an array as a whole `float4` then still gets the elements that
/// exist. Any other byte reads as zero. The type has to be divisible, as `MemoryAccess` says.
llvm::Value* load_carefully(llvm::IRBuilderBase& builder, llvm::Type* type, llvm::Value* address,
                            const Bounds& bounds);
void store_carefully(llvm::IRBuilderBase& builder, llvm::Value* value, llvm::Value* address,
                     const Bounds& bounds);

}  // namespace ingot::compiler
