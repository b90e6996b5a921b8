// The passes that every device shares. `pipeline.cpp` has their order.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Takes Clang's output. Gives C++'s undefined shifts Metal's meaning, picks the device's side of
/// the standard library, and removes what only the front end needed.
void apply_metal_semantics(Compilation& compilation);

/// Leaves the kernel as the only function, with program-scope initializers run at its start. Both
/// back ends need to see all of a thread's control flow at once. `cleanup` runs on each function
/// before it is inlined.
void flatten(KernelModule& kernel, const Optimizer& optimizer, llvm::StringRef cleanup,
             FunctionHook hook = {});
void inline_calls(Compilation& compilation);

/// Turns copies and fills into loads and stores, which later passes can analyse and widen.
void expand_copies(llvm::Function& function);
void expand_memory_intrinsic(llvm::MemIntrinsic& call);

/// Takes a flat kernel. Tells the optimizer that distinct arguments and variables do not overlap,
/// as MSL requires, and that a buffer which the kernel never writes does not change. A load that
/// is known to go through null gives zero.
void describe_memory(KernelModule& kernel);

/// Takes an optimized kernel, so that a function constant is missing only if it is really read.
void resolve_unset_constants(KernelModule& kernel);

/// Takes an optimized kernel, and refuses too much private memory or constant data.
void check_memory_limits(const KernelModule& kernel);

/// Takes an optimized kernel. If a scalar argument scales every index into some buffer, it is a
/// stride and usually 1. Then the kernel gets a version for that value, in which the accesses are
/// neighbours.
void version_unit_strides(Compilation& compilation);

/// Turns `printf` and `os_log` into calls of the C runtime or the CUDA driver.
void lower_printing(Compilation& compilation);

/// Computes `simdgroup_matrix` products with shuffles and multiply-adds, but for those to `keep`.
void expand_tile_products(llvm::Function& function,
                          llvm::function_ref<bool(const llvm::CallInst&)> keep = {});

/// Records which bindings are used and written, and places their fields in the argument block.
void lay_out_arguments(Compilation& compilation);

/// The slot that a binding travels in, if it is inline.
const protocol::InlineSlot* inline_slot_of(const protocol::Binding& binding,
                                           const protocol::Target& target);

struct ThreadgroupVariable {
  llvm::GlobalVariable* global;
  std::uint32_t offset;
};

/// Places the `threadgroup` locals that are still in use, and enforces Apple's limit on them.
llvm::SmallVector<ThreadgroupVariable> lay_out_threadgroup_memory(KernelModule& kernel,
                                                                  protocol::Program& program);
void count_threadgroup_memory(Compilation& compilation);

/// Gives control flow the form that `ControlTree` needs: reducible, with two-way branches only, one
/// return, simplified loops, and loop-closed SSA.
void canonicalize_control_flow(llvm::Function& function, const Optimizer& optimizer);
void canonicalize_functions(Compilation& compilation);

}  // namespace ingot::compiler
