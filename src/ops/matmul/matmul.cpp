#include "ingot/ops/matmul.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "ingot/ops/views.hpp"
#include "ops/matmul/gathering.hpp"
#include "ops/matmul/product.hpp"
#include "ops/operation.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using Lengths = std::vector<std::int64_t>;

void check_depth(std::string_view operation, const Array& a, const Array& b) {
  const std::int64_t columns = a.shape().lengths().back();
  const std::int64_t rows = b.shape()[b.rank() == 1 ? 0 : b.rank() - 2];
  if (columns == rows) return;
  fail(ErrorKind::invalid_shape, "{}: {} has {} columns, but {} has {} rows", operation,
       to_string(a.shape()), columns, to_string(b.shape()), rows);
}

Array product_of(std::string_view operation, const Stream& stream, const Array& a, const Array& b,
                 std::optional<Array> c, float alpha, float beta) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail(ErrorKind::invalid_shape, "{}: expected at least one axis in each factor, not {} and {}",
         operation, to_string(a.shape()), to_string(b.shape()));
  }
  DType dtype = promote(a.dtype(), b.dtype());
  if (c) dtype = promote(dtype, c->dtype());
  detail::check_float(operation, "the result", dtype);

  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  Array left = has_rows ? a : expand_dims(stream, a, 0);
  Array right = has_columns ? b : expand_dims(stream, b, 1);
  const std::int64_t m = left.shape()[left.rank() - 2];
  const std::int64_t n = right.shape().lengths().back();
  check_depth(operation, a, b);

  const Shape batch = detail::broadcast_shapes(operation, detail::batch_of(left.shape()),
                                               detail::batch_of(right.shape()));
  Lengths lengths(batch.lengths().begin(), batch.lengths().end());
  if (has_rows) lengths.push_back(m);
  if (has_columns) lengths.push_back(n);
  Array result = empty(stream, std::move(lengths), dtype);

  const auto as_matrices = [&](Array x) {
    if (!has_columns) x = expand_dims(stream, x, -1);
    return has_rows ? x : expand_dims(stream, x, -2);
  };
  if (c) c = as_matrices(detail::broadcast(operation, *c, result.shape()));
  if (beta == 0) c.reset();
  detail::multiply_into(stream, as_matrices(result),
                        {std::move(left), std::move(right), std::move(c), alpha, beta});
  return result;
}

}  // namespace

Array matmul(const Stream& stream, const Array& a, const Array& b) {
  INGOT_OPERATION(matmul, a, b);
  return product_of("matmul", stream, a, b, std::nullopt, 1, 0);
}

Array addmm(const Stream& stream, const Array& c, const Array& a, const Array& b, float alpha,
            float beta) {
  INGOT_OPERATION(addmm, c, a, b, alpha, beta);
  return product_of("addmm", stream, a, b, c, alpha, beta);
}

Array gather_mm(const Stream& stream, const Array& a, const Array& b,
                const GatherIndices& indices) {
  INGOT_OPERATION(gather_mm, a, b, indices);
  if (b.rank() < 2) {
    fail(ErrorKind::invalid_shape, "gather_mm: the right factor needs 2 or more axes, but is {}",
         to_string(b.shape()));
  }
  const DType dtype = promote(a.dtype(), b.dtype());
  detail::check_float("gather_mm", "the result", dtype);
  const Array left = detail::picked_left("gather_mm", stream, a, indices);
  if (!indices.right) return product_of("gather_mm", stream, left, b, std::nullopt, 1, 0);

  check_depth("gather_mm", a, b);
  const Shape batch =
      detail::broadcast_shapes("gather_mm", detail::batch_of(left.shape()), indices.right->shape());
  const Array choices = detail::stacked(stream, b);
  if (choices.shape()[0] == 0 && batch.elements() != 0) {
    fail(ErrorKind::invalid_operation, "gather_mm: {} has no matrix to pick", to_string(b.shape()));
  }
  Array result = empty(
      stream, detail::with_matrices(batch, a.shape()[a.rank() - 2], choices.shape()[2]), dtype);
  detail::multiply_gathered_into(stream, result, left, choices,
                                 detail::broadcast("gather_mm", *indices.right, batch));
  return result;
}

}  // namespace ingot
