#pragma once

#include "ingot/geometry.hpp"
#include "protocol/launch.hpp"

namespace ingot::detail {

/// These throw unless the sizes are ones that Metal accepts.
protocol::Geometry make_geometry(Threads grid, Size threadgroup);
protocol::Geometry make_geometry(Threadgroups grid, Size threadgroup);

inline constexpr std::size_t kLinearThreadgroup = 256;

/// Whole threadgroups of that size, so that one compile serves every count, with a thread for each
/// of at least one element. Rows let the count pass 2^32: a thread's element is `y * width + x`.
Threadgroups linear_grid(std::size_t elements);

}  // namespace ingot::detail
