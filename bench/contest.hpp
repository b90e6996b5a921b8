#pragma once

#include <filesystem>

#include "ingot/device.hpp"
#include "report.hpp"

namespace bench {

/// Registers the kernels, dispatch costs and compile times of one device, beside PoCL's or CUDA's.
/// With `check_only` it checks their results at once instead.
void register_contest(const ingot::Device& device, const std::filesystem::path& data,
                      bool check_only, Report& report);

}  // namespace bench
