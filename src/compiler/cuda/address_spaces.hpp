#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// LLVM finds a pointer's address space by following it to its source, but not through a parameter
/// or a call of `bounded`. Where all the origins of one of those lie in one space, this says so
/// with a cast. Accesses then get the instructions for that space, and guards compare 32-bit
/// addresses of threadgroup memory.
void assign_address_spaces(Compilation& compilation);

/// Runs LLVM's search. Any later simplification removes what is left of the hiding below.
void infer_address_spaces(Compilation& compilation);

/// That search, which the code generator runs too, crashes on a choice between a pointer whose
/// space it knows and one that is computed from a constant such as null. This hides those
/// constants.
void hide_fixed_addresses(llvm::Function& function);

}  // namespace ingot::compiler
