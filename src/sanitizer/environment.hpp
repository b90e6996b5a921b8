// `INGOT_SANITIZE=1`, which checks a program that knows nothing of the sanitizer.
#pragma once

#include <memory>

#include "sanitizer/finding_log.hpp"

namespace ingot::sanitizer {

bool is_requested_by_environment();

/// The log that all the CPU's streams then share. If it holds an error when the program ends, the
/// exit status becomes 3. Throws if the suppressions cannot be read.
std::shared_ptr<FindingLog> environment_log();

}  // namespace ingot::sanitizer
