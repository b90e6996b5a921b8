#pragma once

#include "compiler/random/draft.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// A struct with methods, in any memory that the thread may read.
View any_readable_struct(Draft& draft);
/// Calls a method, or reads, writes or copies a field, at any level of nesting. An array among the
/// fields is indexed at run time.
Statement any_struct_statement(Draft& draft);

}  // namespace ingot::test::random
