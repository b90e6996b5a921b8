#pragma once

#include "ingot/body_kernel.hpp"

namespace ingot::detail {

/// Throws `invalid_kernel` unless source can be generated from the descriptor.
void check_descriptor(const BodyKernelDescriptor& kernel);

}  // namespace ingot::detail
