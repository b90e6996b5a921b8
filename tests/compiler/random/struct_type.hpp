// Random structs. Each has two methods, which visit all its fields: `digest` reads them and `stir`
// writes them. A method has an overload for each address space, and each gives another result.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Defines a struct of scalars, vectors and arrays, which often holds another such struct.
ElementType define_struct(Draft& draft);

/// A field of `object`, which is a single element.
View field_of(const View& object, const Field& field);
Expression call_digest(const View& object);
Statement call_stir(Draft& draft, const View& object, const Expression& amount);

}  // namespace ingot::test::random
