#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Threadgroup memory and the first-level cache have 32 banks, and lanes that use one bank take
/// turns. Code that transposes a tile, or gives each lane a row, sends many lanes to the same bank
/// at each access. This lets such lanes make their accesses in different orders.
void stagger_accesses(Compilation& compilation);

}  // namespace ingot::compiler
