#pragma once

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Takes finished vector code, and makes loops that read or write their way through a buffer
/// request it ahead. A GPU hides that latency behind other threads, so kernels read many short
/// streams, which a CPU's own prefetcher is slow to pick up and drops at every page.
void prefetch_streams(KernelModule& kernel);

}  // namespace ingot::compiler
