#pragma once

#include <vector>

#include "ingot/sanitizer.hpp"
#include "kernels/arguments.hpp"
#include "kernels/pipeline.hpp"

namespace ingot::detail {

/// The sanitizer's warnings about a call that runs here, but that Metal's validation refuses or
/// that the kernel probably misreads. The pipeline is checked, and has accepted the arguments.
std::vector<Finding> check_bindings(const Pipeline& pipeline, const protocol::Geometry& geometry,
                                    const Arguments& arguments);

}  // namespace ingot::detail
