// A kernel from the front end, as it travels between runs of the compiler.
#pragma once

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Empty for a kernel whose entry point depends on the formats that a launch binds.
protocol::ParsedKernel pack_kernel(const KernelModule& kernel);
KernelModule unpack_kernel(const protocol::Request& request, llvm::LLVMContext& context);

}  // namespace ingot::compiler
