#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Reads and writes the SIMD-group's slate with no barrier. Lanes run in lockstep, so each sees
/// what the others stored in earlier statements, and none sees what they store in the same one.
Statement any_lockstep_access(Draft& draft);

}  // namespace ingot::test::random
