#pragma once

#include <filesystem>

#include "report.hpp"

namespace bench {

/// Registers `sanitizer/KERNEL` for each timed kernel: its time and memory under the sanitizer,
/// beside those without.
void register_sanitizer_costs(const std::filesystem::path& data, Report& report);

}  // namespace bench
