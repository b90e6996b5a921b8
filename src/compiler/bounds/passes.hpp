// A load outside its buffer gives zero, and a store there is dropped. These passes decide which
// accesses need a guard for that, and against what. Each back end then has a pass of its own that
// guards them, after the optimizer has seen the kernel without any checks.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Marks the accesses that stay inside their variable whatever the launch, and those that have the
/// alignment that they claim. That covers most of those to references, to private arrays and to
/// threadgroup arrays. A load from a table or from inline bytes gets its index clamped instead,
/// which needs no branch. Where a proof needs the size of the launch's threadgroups, as for
/// `tile[t.y][t.x]`, this lowers `Program::largest_threadgroup`.
void prove_accesses(Compilation& compilation);

/// Wraps the source of every other address in a call of `bounded`, which has the first byte of its
/// storage and the one past the last. A function gets those as parameters beside a pointer. For an
/// address that comes out of memory they are looked up.
///
///     %p = getelementptr float, ptr %x, i64 %i
///
/// becomes
///
///     %b = call ptr @__ingot_bounded_0(ptr %x, ptr %begin, ptr %end, i1 false)
///     %p = getelementptr float, ptr %b, i64 %i
void attach_bounds(Compilation& compilation);

}  // namespace ingot::compiler
