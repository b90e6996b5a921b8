// Random writes to memory and to pointers.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Writes an element, or one of its members, in a single assignment.
Statement any_store(Draft& draft, const View& view, const Expression& index);
/// A place that `pointer` may be aimed at.
Expression any_address(Draft& draft, const Pointer& pointer);
/// A loop that gives a first value to every `step`th element from `first` on.
Statement fill_array(Draft& draft, const View& view, const Expression& first,
                     const Expression& step);

}  // namespace ingot::test::random
