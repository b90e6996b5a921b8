// Integer expressions that the front end folds, so that they never reach an instruction.
#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/random_kernel.hpp"

namespace ingot::test::random {

/// Applies `depth` levels of operators to literals and to the scope's constants.
Expression constant_expression(Draft& draft, unsigned depth);
/// Adds constants to the scope, and returns those among them that are function constants.
std::vector<FunctionConstant> define_constants(Draft& draft);

}  // namespace ingot::test::random
