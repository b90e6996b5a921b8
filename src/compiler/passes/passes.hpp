// The passes that every device shares. `pipeline.cpp` has their order.
#pragma once

#include <llvm/IR/IntrinsicInst.h>

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Takes Clang's output. Picks the device's side of the standard library, and removes what only the
/// front end needed and the promises about parameters that only C++ makes.
void apply_metal_semantics(Compilation& compilation);

/// Gives a result to what LLVM leaves undefined and a Mac does not: a shift by too much, a division
/// by zero or of the least integer by -1, an address outside its variable, a `bool` that is not 0
/// or 1.
///
///     udiv i32 %a, %b    becomes    udiv i32 %a, umax(%b, 1)
void define_behaviour(Compilation& compilation);
/// A Mac takes a `bool` to be 0 or 1, so copying one moves its byte as it is. Programs rely on that
/// when they copy other data that is viewed as `bool`s.
///
///     store (zext (icmp ne %byte, 0))    becomes    store %byte
void copy_bool_bytes(llvm::Function& function);
void guard_division(llvm::Instruction& division);
/// Most targets convert an integer to bfloat by way of float, which rounds twice. If this is such a
/// conversion, the bits that a float would lose are first merged into the lowest one that it keeps.
void avoid_double_rounding(llvm::Instruction& conversion);

/// Turns copies and fills into loads and stores, which later passes can analyse and widen.
void expand_copies(llvm::Function& function);
void expand_memory_intrinsic(llvm::MemIntrinsic& call);

/// Tells the optimizer that distinct arguments and variables do not overlap, and that a buffer
/// which the kernel never writes does not change. The buffers that the launch has found to overlap
/// count as one. A load that is known to go through null gives zero.
void describe_memory(Compilation& compilation);
/// Stands for the memory of a variable or of one of the kernel's parameters: the object itself, or
/// one value for all the buffers that overlap.
const llvm::Value* memory_of(const llvm::Value* object, const Compilation& compilation);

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

/// Transposes tiles of 16-bit elements with shuffles.
void expand_tile_transposes(llvm::Function& function);

/// Records which bindings are used and written, and places their fields in the argument block.
void lay_out_arguments(Compilation& compilation);

/// Makes room for another field at the block's end, and returns its offset.
std::uint32_t append_field(protocol::Program& program, std::uint32_t bytes);

/// Turns `call_too_deep` into a store to the word that the host has provided for it.
void lower_depth_reports(Compilation& compilation);

/// The bytes of a binding that travels inside the argument block, or 0 for any other.
std::uint32_t inline_bytes_of(const protocol::Binding& binding, const protocol::Target& target);

/// Makes the standard library's workspace a threadgroup variable of the largest size that any call
/// asks for.
void create_workspace(Compilation& compilation);
bool is_workspace(const llvm::GlobalVariable& global);
/// Null if the kernel no longer uses one.
llvm::GlobalVariable* find_workspace(llvm::Module& module);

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
