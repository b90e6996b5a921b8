// The passes that send a kernel's accesses, barriers and SIMD-group functions through the
// sanitizer. They take a kernel with Metal's semantics and debug information.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Takes Clang's output. Guards each subscript of a member array or of an inner dimension, which
/// can be wrong and still stay inside the variable. Their types do not survive optimization.
void guard_subscripts(KernelModule& kernel);

/// Does what `inline_calls` does, but keeps LLVM from deleting an access that it can see is wrong.
void inline_keeping_faults(Compilation& compilation);

/// Gives each access its check, and the program its `protocol::Checks`.
void instrument_accesses(Compilation& compilation);

/// Takes the optimized kernel, in which it shows which words of a copy the kernel computes with.
void finish_checks(Compilation& compilation);

}  // namespace ingot::compiler
