#pragma once

#include "compiler/ir/kernel_module.hpp"
#include "compiler/ir/optimizer.hpp"

namespace ingot::compiler {

/// Takes an optimized kernel whose arguments are laid out. `scalar` is what optimized it.
void generate_cpu_image(KernelModule& kernel, const protocol::Target& target,
                        const Optimizer& scalar, protocol::Program& program);

}  // namespace ingot::compiler
