#pragma once

#include <filesystem>

#include "ingot/device.hpp"
#include "summary.hpp"

namespace bench {

/// Registers `gpu/gemm`, a tiled `simdgroup_matrix` product in bfloat beside cuBLAS. `summary` has
/// to outlive the run.
void register_gemm(const ingot::Device& gpu, const std::filesystem::path& data, Summary& summary);

}  // namespace bench
