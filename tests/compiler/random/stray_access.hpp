// Accesses outside a buffer. A load gives some value, and a store or an atomic changes nothing.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Loads with no guard, and afterwards discards the values that came from outside the buffer.
Statement any_stray_load(Draft& draft);
/// A store or an atomic with no guard, which some or all of the threads aim outside its buffer.
Statement any_stray_store(Draft& draft);

}  // namespace ingot::test::random
