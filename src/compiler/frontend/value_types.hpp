#pragma once

#include <clang/AST/ASTContext.h>

#include <optional>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// A scalar, or one of the library's vectors.
struct ValueType {
  clang::QualType element;
  unsigned components = 1;

  friend bool operator==(const ValueType&, const ValueType&) = default;
};

/// Takes a vector apart, and gives any other type back as one component.
ValueType value_type(clang::QualType type, const clang::ASTContext& context);
/// The vector of two with the same elements as a vector.
clang::QualType pair_type_of(clang::QualType vector, const clang::ASTContext& context);

/// Nothing for a type that a function constant cannot have.
std::optional<protocol::Scalar> scalar_of(clang::QualType type, const clang::ASTContext& context);

/// The type of every scalar in it, if there is only one, as in a vector, an array or an atomic.
std::optional<protocol::Scalar> only_scalar_in(clang::QualType type,
                                               const clang::ASTContext& context);

}  // namespace ingot::compiler
