#pragma once

#include <filesystem>

#include "report.hpp"

namespace bench {

/// Registers `cpu/streaming/KERNEL`: kernels that only move memory, on arrays far beyond the cache,
/// beside `memcpy` of as many bytes on every core.
void register_streaming(const std::filesystem::path& data, Report& report);

}  // namespace bench
