#pragma once

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Gives the entry point the kernel's own name, which profilers and debuggers show. A character
/// that no assembler takes becomes `_` and its code in hexadecimal. A name that an assembler or the
/// C library has a use for gets the prefix `kernel_`.
void name_entry(KernelModule& kernel);

}  // namespace ingot::compiler
