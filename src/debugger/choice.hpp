// `INGOT_DEBUG` and `INGOT_DEBUG_THREAD`.
#pragma once

#include <string>

#include "protocol/launch.hpp"

namespace ingot::debugger {

bool is_requested();
bool is_requested_for(const std::string& kernel);
/// The position in the grid of the thread that a debugger sees. Throws `invalid_argument`.
protocol::Extent chosen_thread();

}  // namespace ingot::debugger
