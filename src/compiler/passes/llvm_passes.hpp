// The passes that are sequences of LLVM's own.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Puts local variables in registers, and leaves other accesses in their order.
void promote_locals(Compilation& compilation);

/// The function simplification of `-O3`, which also unrolls loops of constant length.
void simplify(Compilation& compilation);

/// Where calls remain, passes structs in registers, propagates constant arguments, and finds what
/// each function does with memory.
void simplify_calls(Compilation& compilation);

/// Splits a thread's vectors into scalars, since the CPU's vectors are to run across threads.
void scalarize(Compilation& compilation);

/// Removes what the CPU's thread function computes and the kernel does not use.
void clean_up_thread(Compilation& compilation);

/// Takes the CPU's finished code, and inlines the step function into its driver.
void optimize_vectors(Compilation& compilation);

/// Finds the address space of each pointer, and unrolls loops of any length.
void optimize_for_cuda(Compilation& compilation);

/// Raises the alignment of accesses to what their addresses and their neighbours show. It believes
/// what those claim, and so has to follow the guards.
void infer_alignment(Compilation& compilation);

}  // namespace ingot::compiler
