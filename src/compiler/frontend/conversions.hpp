// Implicit conversions that MSL code needs and C++ lacks. Each gives its operand back unchanged
// where it does not apply.
#pragma once

#include <clang/Sema/Sema.h>

namespace ingot::compiler {

/// `operand`, as a float if it is one of half and bfloat and `other` is the other. Neither holds
/// all the other's values, and float holds both.
clang::Expr* bridged(clang::Sema& sema, clang::Expr* operand, clang::QualType other);

/// `coherent` reaches Clang as `volatile`, and C++ can neither copy a volatile struct nor call its
/// ordinary methods. This takes the qualifier off such a struct in device memory, unless it has
/// methods for volatile objects. The fences that coherent memory needs anyway order the accesses.
clang::Expr* without_coherence(clang::Sema& sema, clang::Expr* object, bool by_pointer = false);

}  // namespace ingot::compiler
