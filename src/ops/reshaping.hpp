#pragma once

#include <optional>

#include "ingot/array.hpp"

namespace ingot::detail {

/// `x` in another shape of as many elements, if strides can describe that.
std::optional<Array> reshaped_view(const Array& x, const Shape& shape);

}  // namespace ingot::detail
