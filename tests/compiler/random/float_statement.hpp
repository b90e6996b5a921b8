#pragma once

#include "compiler/random/context.hpp"
#include "compiler/random/draft.hpp"

namespace ingot::test::random {

/// Computes an IEEE scalar or vector, and stores it, shuffles it or mixes it into a variable.
Statement any_float_statement(Draft& draft, const Context& context);

}  // namespace ingot::test::random
