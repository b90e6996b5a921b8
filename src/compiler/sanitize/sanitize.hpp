#pragma once

#include "compiler/ir/kernel_module.hpp"
#include "compiler/ir/optimizer.hpp"

namespace ingot::compiler {

/// Takes a kernel with Metal's semantics and debug information, and returns it flat and optimized,
/// with every access, barrier and SIMD-group function going through the sanitizer. The result is
/// the encoded `protocol::Checks`.
///
/// The checks go in before the optimizer can take a fault for undefined behaviour and remove it,
/// and before vectorization, which gives them the active lanes.
std::string instrument(KernelModule& kernel, const Optimizer& optimizer);

}  // namespace ingot::compiler
