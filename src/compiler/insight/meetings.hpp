#pragma once

#include <llvm/IR/IRBuilder.h>

namespace ingot::compiler {

/// The address of a field of the running `protocol::DebuggedThread`.
llvm::Value* thread_field(llvm::IRBuilderBase& builder, std::size_t offset);

/// Has a debugged thread stop where others could notice it, and lowers the primitives.
void add_stops(llvm::Function& function);

}  // namespace ingot::compiler
