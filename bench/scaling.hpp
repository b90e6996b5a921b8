#pragma once

#include <string>

#include "ingot/device.hpp"
#include "report.hpp"

namespace bench {

/// Registers `PREFIX/scaling/...`: the time and memory of ten times the data, the kernels and the
/// traced operations, beside those of the smaller job.
void register_scaling(const ingot::Device& device, const std::string& prefix, Report& report);

}  // namespace bench
