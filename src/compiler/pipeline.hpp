#pragma once

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Takes a kernel from the front end to code for `target`. Throws `Failure`.
protocol::Program compile_kernel(KernelModule& kernel, const protocol::Target& target);

}  // namespace ingot::compiler
