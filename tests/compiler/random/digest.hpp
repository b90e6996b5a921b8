// Expressions that make a thread's state show in a kernel's output or a function's result.
#pragma once

#include "compiler/random/draft.hpp"

namespace ingot::test::random {

Expression digest_of_variables(const Scope& scope);
/// One member of one element, which differs from thread to thread.
Expression sample_of(Draft& draft, const View& view);

}  // namespace ingot::test::random
