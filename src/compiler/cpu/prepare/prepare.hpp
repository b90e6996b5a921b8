// The passes that get one thread's code ready for the vectorizer, in their order.
#pragma once

#include "compiler/analysis/kernel_lanes.hpp"
#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

/// Adds a barrier before a SIMD-group reduction that lies between loads of threadgroup memory and
/// stores to it, where only a GPU's even pace keeps those apart.
void pace_reductions(Compilation& compilation);

/// Replaces each function with one that takes the `StepArgument`s, and computes buffers,
/// threadgroup variables and the thread's position from them.
void create_thread_function(Compilation& compilation);

/// For functions that have those arguments, and canonical control flow.
KernelLanes analyse_vectors(const Compilation& compilation);

/// Rewrites what a CPU would trap on or call a library for: division, saturating conversions and
/// everything in bfloat.
void lower_arithmetic(llvm::Function& thread);

/// Moves the remaining local arrays to the vector's private memory. Arrays
/// are interleaved by lane where possible, so that equal indices make one contiguous access.
void place_private_memory(Compilation& compilation);

/// Applies `separate_early_exits`, so that lanes which return finish before the others' barrier.
void separate_cpu_exits(Compilation& compilation);

/// Replaces a phi whose inputs are all the same expression with that expression. The optimizer
/// makes such phis to save an instruction, and after a divergent branch they would lose their
/// pattern.
void recompute_after_joins(llvm::Function& thread);

/// Rewrites a loop variable that differs between lanes and advances in all of them alike as its
/// first value plus a uniform counter. That keeps its pattern, and its update out of vector
/// registers.
void split_inductions(Compilation& compilation);

/// Merges a thread's accesses to neighbouring addresses, such as the members of a `float4`, where
/// they would be strided or scattered across lanes on their own.
void group_accesses(Compilation& compilation);

/// Keeps what a loop computes from memory that many SIMD-groups read alike, such as the vector that
/// multiplies a matrix, for the next of them that the same core runs.
void keep_shared_values(Compilation& compilation);

/// Turns `simdgroup_matrix` products into calls that work on private memory.
void place_tiles(Compilation& compilation);

/// Gives each load and store that needs a guard its own call of `bounded`, for the vectorizer to
/// check once for all lanes. Any other such access is sent to memory that holds nothing if it
/// strays.
void bind_guards(llvm::Function& thread);

}  // namespace ingot::compiler
