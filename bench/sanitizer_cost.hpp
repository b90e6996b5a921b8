#pragma once

#include <filesystem>
#include <vector>

#include "summary.hpp"

namespace bench {

/// Registers `sanitizer/KERNEL` for each timed kernel: its time and memory under the sanitizer,
/// beside those without. `summary` has to outlive the run.
void register_sanitizer_costs(const std::filesystem::path& data, Summary& summary);

}  // namespace bench
