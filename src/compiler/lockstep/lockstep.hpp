// On Apple's GPUs the lanes of a SIMD-group run in lockstep, and SIMD-groups run side by side.
// Shipped kernels count on both.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Lets lanes share memory with no barrier. LLVM reasons about one thread, and would load `s[t +
/// 1]` before storing `s[t]`, or move a store past the place where lanes meet again. A warp's lanes
/// need not meet there at all. So where one lane may touch what another does, and one of them
/// writes, this puts `order_lanes` between the two accesses:
///
///     s[t] += s[t + 2];          a = s[t], b = s[t + 2]; order_lanes(); s[t] = a + b;
///     s[t] += s[t + 1];    ->    order_lanes(); a = s[t], b = s[t + 1]; ...
///
/// Most kernels get none, since their addresses show that each lane keeps to its own elements. The
/// pass first removes what an earlier run has added, as unrolling makes addresses clearer.
void order_lanes(Compilation& compilation);

/// Whether that pass has found lanes that may share memory, so that a CPU's vector has to hold a
/// whole SIMD-group.
bool lanes_may_share_memory(const llvm::Module& module);

/// In `while (true) if (try_lock()) { work(); unlock(); break; }` the work lies after the loop, so
/// the lane with the lock would wait there for those that wait for the lock. This makes everything
/// up to the release part of the loop.
void keep_locks_in_loops(Compilation& compilation);

/// A CPU runs one SIMD-group of a threadgroup at a time, from barrier to barrier. This has a loop
/// that waits on an atomic or volatile variable `yield` to the others in each round.
void yield_in_waiting_loops(Compilation& compilation);

/// The atomic and volatile loads of those loops that do nothing but wait for another thread.
llvm::SmallVector<llvm::Instruction*> find_spinning_loads(llvm::Function& function);

}  // namespace ingot::compiler
