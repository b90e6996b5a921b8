#pragma once

#include <filesystem>

#include "report.hpp"

namespace bench {

/// Registers `cpu/ispc/KERNEL` for each timed kernel, if the build has the twins for this CPU.
void register_ispc(const std::filesystem::path& data, Report& report);

}  // namespace bench
