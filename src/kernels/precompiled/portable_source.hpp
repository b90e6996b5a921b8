#pragma once

#include "protocol/messages.hpp"

namespace ingot::detail {

/// The same source and includes, in folders whose names tell nothing of this machine.
protocol::Source without_local_paths(protocol::Source source);

}  // namespace ingot::detail
