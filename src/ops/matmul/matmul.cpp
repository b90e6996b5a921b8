#include "ingot/ops/matmul.hpp"

#include <string_view>
#include <utility>
#include <vector>

#include "ingot/ops/views.hpp"
#include "ops/matmul/product.hpp"
#include "ops/operation.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using Lengths = std::vector<std::int64_t>;

Shape batch_shape(const Array& matrices) {
  const auto lengths = matrices.shape().lengths();
  return Lengths(lengths.begin(), lengths.end() - 2);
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
  const auto [m, k] = std::pair(left.shape()[left.rank() - 2], left.shape()[left.rank() - 1]);
  const auto [rows, n] =
      std::pair(right.shape()[right.rank() - 2], right.shape()[right.rank() - 1]);
  if (k != rows) {
    fail(ErrorKind::invalid_shape, "{}: {} has {} columns, but {} has {} rows", operation,
         to_string(a.shape()), k, to_string(b.shape()), rows);
  }

  const Shape batch = detail::broadcast_shapes(operation, batch_shape(left), batch_shape(right));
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

}  // namespace ingot
