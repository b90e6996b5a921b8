#pragma once

#include <string>

#include "graph/trace.hpp"

namespace ingot::detail {

/// The steps, with an arrow from each write to those that use it.
std::string to_dot(const Trace& trace);

}  // namespace ingot::detail
