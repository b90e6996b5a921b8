#pragma once

#include <cstddef>
#include <span>

#include "ingot/dtype.hpp"
#include "runtime/array_state.hpp"

namespace ingot::detail {

/// Writes a view's elements to `destination` in row-major order, converted to `dtype`. `extent` is
/// a host copy of the view's bytes from `begin` to `end`.
void gather_elements(std::span<std::byte> destination, DType dtype, const ArrayState& view,
                     std::span<const std::byte> extent);

}  // namespace ingot::detail
