#pragma once

#include <filesystem>

#include "ingot/device.hpp"
#include "report.hpp"

namespace bench {

/// Registers `gpu/gemm`, a tiled `simdgroup_matrix` product in bfloat beside cuBLAS.
void register_gemm(const ingot::Device& gpu, const std::filesystem::path& data, Report& report);

}  // namespace bench
