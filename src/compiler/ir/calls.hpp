// The calls that remain between a kernel's functions. All of them are direct.
#pragma once

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Null unless the value is a call of the kernel's own code, and so of no primitive or intrinsic.
llvm::Function* callee_of(const llvm::Value* value);
llvm::SmallVector<llvm::CallInst*> calls_in(llvm::Function& function);
llvm::SmallVector<llvm::CallInst*> calls_of(llvm::Function& function);

/// One function, or several that call each other.
struct CallGroup {
  llvm::SmallVector<llvm::Function*, 1> functions;
  bool is_recursive = false;
};

/// Each group comes after those that it calls.
llvm::SmallVector<CallGroup> call_groups(llvm::Module& module);

using FunctionSet = llvm::SetVector<llvm::Function*>;

/// The functions that have such an instruction, or call one that has.
FunctionSet functions_reaching(llvm::Module& module,
                               llvm::function_ref<bool(llvm::Instruction&)> matches);

/// The most that the frames of a chain of calls from the kernel can add up to.
std::uint64_t deepest_stack(llvm::Module& module,
                            llvm::function_ref<std::uint64_t(llvm::Function&)> frame_bytes);

/// Replaces a function with one that has more parameters, to which every call passes poison.
llvm::Function& append_parameters(llvm::Function& function, llvm::ArrayRef<llvm::Type*> types);

/// Makes a value that the kernel has at its start a parameter of those functions, which have to
/// include their callers. Returns the value as each of them sees it. They are all replaced, but for
/// the kernel.
llvm::DenseMap<llvm::Function*, llvm::Value*> hand_down(llvm::Function& kernel, llvm::Value& value,
                                                        const FunctionSet& functions);

}  // namespace ingot::compiler
