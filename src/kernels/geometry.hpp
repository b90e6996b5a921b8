#pragma once

#include "ingot/geometry.hpp"
#include "protocol/launch.hpp"

namespace ingot::detail {

/// These throw unless the sizes are ones that Metal accepts.
protocol::Geometry make_geometry(Threads grid, Size threadgroup);
protocol::Geometry make_geometry(Threadgroups grid, Size threadgroup);

}  // namespace ingot::detail
