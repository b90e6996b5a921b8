// Graphs that the host captures from a stream on which Ingot enqueues too.
#pragma once

#include <memory>

#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

// The stream's context must be current for these two.

bool is_capturing(StreamHandle stream);
/// The driver counts the graph, its copies and their running launches as owners.
void attach_to_captured_graph(StreamHandle stream, std::shared_ptr<const void> held);

/// The driver reports the end of a graph on a thread that must not call it, so what the graph held
/// is dropped only here.
void release_destroyed_graphs() noexcept;

}  // namespace ingot::backend::cuda
