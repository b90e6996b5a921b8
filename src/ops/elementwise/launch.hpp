#pragma once

#include "ingot/stream.hpp"
#include "ops/elementwise/expression.hpp"

namespace ingot::detail {

/// Generates the expression's kernel if it is new, and launches it. The shape must have elements.
void launch(const Stream& stream, const Expression& expression);

}  // namespace ingot::detail
