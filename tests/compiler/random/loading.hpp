// Hands a random kernel to Ingot.
#pragma once

#include <ingot/ingot.hpp>

#include "compiler/random/random_kernel.hpp"

namespace ingot::test::random {

Library library_of(const KernelSource& kernel);
FunctionConstants constants_of(const KernelSource& kernel);
/// Holds the kernel's code for one target, with its function constants.
Precompiled precompile_for(const KernelSource& kernel, const std::string& target);

}  // namespace ingot::test::random
