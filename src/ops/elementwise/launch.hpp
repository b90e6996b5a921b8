#pragma once

#include <memory>

#include "ingot/stream.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/elementwise/source.hpp"

namespace ingot::detail {

class FunctionState;

std::shared_ptr<FunctionState> elementwise_kernel(const KernelForm& form);

/// Generates the expression's kernel if it is new, and launches it. The shape must have elements.
void launch(const Stream& stream, const Expression& expression);

}  // namespace ingot::detail
