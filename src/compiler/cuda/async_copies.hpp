#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Makes a `cp.async` of each copy into a workspace that comes straight from device memory, so that
/// it holds no register and nothing waits for it before `await_copies`.
void use_async_copies(Compilation& compilation);

}  // namespace ingot::compiler
