#pragma once

#include "sdk/metal/job.hpp"

namespace ingot::sdk {

/// Reports what Apple's validation would of a dispatch's arguments, and lists their accesses.
std::vector<Access> check_dispatch(const DispatchStep& step, std::span<const Binding> bindings);

}  // namespace ingot::sdk
