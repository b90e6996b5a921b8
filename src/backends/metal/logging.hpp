#pragma once

#include "backends/metal/api.hpp"

namespace ingot::backend::metal {

/// A command queue whose kernels' `os_log` lines go to standard output, as on the other devices.
/// Without that, Metal would send them to the system's log. Null if the device is full.
Object new_logging_queue(Id device);

}  // namespace ingot::backend::metal
