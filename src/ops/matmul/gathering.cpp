#include "ops/matmul/gathering.hpp"

#include <algorithm>
#include <vector>

#include "ingot/ops/indexing.hpp"
#include "ingot/ops/views.hpp"
#include "support/fail.hpp"

namespace ingot::detail {

Shape batch_of(const Shape& matrices) {
  const auto lengths = matrices.lengths();
  return std::vector(lengths.begin(), lengths.end() - std::min<std::size_t>(matrices.rank(), 2));
}

Shape with_matrices(const Shape& batch, std::int64_t rows, std::int64_t columns) {
  std::vector<std::int64_t> lengths(batch.lengths().begin(), batch.lengths().end());
  lengths.insert(lengths.end(), {rows, columns});
  return lengths;
}

Array stacked(const Stream& stream, const Array& matrices) {
  const auto sides = matrices.shape().lengths().last(2);
  return reshape(stream, matrices, {batch_of(matrices.shape()).elements(), sides[0], sides[1]});
}

Array picked_left(std::string_view operation, const Stream& stream, const Array& left,
                  const GatherIndices& indices) {
  for_each_array(indices,
                 [&](const Array& each) { check_integer(operation, "indices", each.dtype()); });
  if (left.rank() < 2) {
    fail(ErrorKind::invalid_shape, "{}: the left factor needs 2 or more axes, but is {}", operation,
         to_string(left.shape()));
  }
  return indices.left ? take(stream, stacked(stream, left), *indices.left, 0) : left;
}

}  // namespace ingot::detail
