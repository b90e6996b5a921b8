#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Tiled kernels fill threadgroup memory from a buffer, and then meet at a barrier. Each 16 aligned
/// bytes of that become a `cp.async`, which passes neither registers nor the first-level cache.
void copy_past_registers(Compilation& compilation);

}  // namespace ingot::compiler
