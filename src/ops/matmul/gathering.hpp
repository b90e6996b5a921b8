// What the dense and the quantized gathered products share.
#pragma once

#include <string_view>
#include <tuple>

#include "ingot/ops/gather_indices.hpp"
#include "ops/operation.hpp"

namespace ingot {

auto array_members(detail::MaybeConst<GatherIndices> auto& indices) {
  return std::tie(indices.left, indices.right);
}

}  // namespace ingot

namespace ingot::detail {

/// The lengths before the last two.
Shape batch_of(const Shape& matrices);
Shape with_matrices(const Shape& batch, std::int64_t rows, std::int64_t columns);

/// The same matrices along one batch axis.
Array stacked(const Stream& stream, const Array& matrices);

/// Checks the indices, and returns the left factor's matrices that they pick. Those are copied,
/// since they are activations, and small beside the weights that they are multiplied by.
Array picked_left(std::string_view operation, const Stream& stream, const Array& left,
                  const GatherIndices& indices);

}  // namespace ingot::detail
