#pragma once

#include "compiler/ir/kernel_module.hpp"
#include "compiler/ir/optimizer.hpp"

namespace ingot::compiler {

/// For the newest architecture and PTX version that the device, its driver and LLVM all know.
Optimizer cuda_optimizer(const protocol::Target& target);

/// Takes an optimized kernel whose arguments are laid out.
void generate_ptx(KernelModule& kernel, const protocol::Target& target, const Optimizer& optimizer,
                  protocol::Program& program);

}  // namespace ingot::compiler
