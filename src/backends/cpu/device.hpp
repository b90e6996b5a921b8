#pragma once

#include <memory>

#include "backends/backend.hpp"

namespace ingot::backend::cpu {

std::unique_ptr<Device> open_device();

}  // namespace ingot::backend::cpu
