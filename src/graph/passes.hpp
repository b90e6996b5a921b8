// What turns a trace into commands. None of it changes a result, even if inputs share memory with
// each other or with captured arrays.
#pragma once

#include "graph/trace.hpp"

namespace ingot::detail {

/// Drops the steps that write only intermediates which nothing needs.
void remove_dead_steps(Trace& trace);

/// Merges each expression into a later one that reads its result, and stores that result only if
/// something else reads it too. It expects no dead steps, and may leave some.
void fuse_expressions(Trace& trace);

/// Merges into a product of one row the norm just before it, and the rotation or expression just
/// after it. The merged kernel still stores all that they did. This compiles it.
void merge_neighbours(Trace& trace, const Stream& stream);

/// Replaces each expression by the launches of its kernel, which this compiles.
void lower_expressions(Trace& trace, const Stream& stream);

}  // namespace ingot::detail
