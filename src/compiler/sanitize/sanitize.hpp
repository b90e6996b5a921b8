// The passes that send a kernel's accesses, barriers and SIMD-group functions through the
// sanitizer. They take a kernel with Metal's semantics and debug information.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// Takes Clang's output. Guards each subscript of a member array or of an inner dimension, which
/// can be wrong and still stay inside the variable. Their types do not survive optimization.
void guard_subscripts(KernelModule& kernel);

/// Keeps the passes that inline calls from deleting an access that LLVM can see is wrong, and from
/// adding one that no thread makes.
void preserve_faults(Compilation& compilation);

/// Keeps the next run of SROA off the locals where it would hide a fault: it deletes accesses
/// outside a local, and splits a copy into parts that are each aligned. Returns how many there are.
std::size_t pin_locals(llvm::Function& function);

/// After inlining, puts the last locals in registers that can go there with no fault hidden.
void settle_locals(Compilation& compilation);

/// Gives each access its check, and the program its `protocol::Checks`.
void instrument_accesses(Compilation& compilation);

/// Takes the optimized kernel, in which it shows which words of a copy the kernel computes with,
/// which values may be unset, and which loops may never end.
void finish_checks(Compilation& compilation);

}  // namespace ingot::compiler
