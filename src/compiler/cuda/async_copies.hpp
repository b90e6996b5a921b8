#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Makes a `cp.async` of each copy into the workspace, so that it holds no register and nothing
/// waits for it before `await_copies`. Only device memory can be copied that way.
void use_async_copies(Compilation& compilation);

}  // namespace ingot::compiler
