#pragma once

#include <memory>

#include "kernels/arguments.hpp"
#include "kernels/function_state.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::detail {

/// Enqueues or records a launch on a stream that sanitizes. The pipeline is a checked one of the
/// function, and has accepted the arguments.
void launch_checked(const StreamState& stream, const std::shared_ptr<FunctionState>& function,
                    const Pipeline& pipeline, const protocol::Geometry& geometry,
                    const Arguments& arguments);

}  // namespace ingot::detail
