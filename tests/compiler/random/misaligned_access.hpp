// Vector accesses to arrays of scalars, at addresses that have only a scalar's alignment.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Whether `view` is an array of scalars that has room for any vector.
bool holds_vectors(const View& view);
/// Stores a vector anywhere in `view`, all of which the thread may write.
Statement store_misaligned(Draft& draft, const View& view);
Statement any_misaligned_access(Draft& draft);

}  // namespace ingot::test::random
