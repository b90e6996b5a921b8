// The public products: their shapes, and the choice between fused kernels and dense slabs.
#include <algorithm>
#include <limits>
#include <vector>

#include "ingot/ops/creation.hpp"
#include "ingot/ops/views.hpp"
#include "ops/builtin.hpp"
#include "ops/quantization/fused.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;
using detail::Packed;

Shape batch_of(const Shape& shape) {
  const auto lengths = shape.lengths();
  return std::vector(lengths.begin(), lengths.end() - std::min<std::size_t>(shape.rank(), 2));
}

Shape matrices(const Shape& batch, std::int64_t rows, std::int64_t columns) {
  std::vector<std::int64_t> lengths(batch.lengths().begin(), batch.lengths().end());
  lengths.insert(lengths.end(), {rows, columns});
  return lengths;
}

/// That of `x` times `w`, in which a vector `x` is one row.
Shape product_shape(std::string_view operation, const Array& x, const Packed& w,
                    const std::optional<Array>& indices, bool transpose) {
  const Shape values = w.shape();
  const std::size_t lowest_rank = indices ? 2 : 1;
  if (x.rank() < lowest_rank || values.rank() < 2) {
    fail(ErrorKind::invalid_shape, "{}: x needs {} or more axes and w 2, but they are {} and {}",
         operation, lowest_rank, to_string(x.shape()), to_string(values));
  }
  const std::int64_t depth = values[values.rank() - (transpose ? 1 : 2)];
  const std::int64_t columns = values[values.rank() - (transpose ? 2 : 1)];
  if (x.shape().lengths().back() != depth) {
    fail(ErrorKind::invalid_shape, "{}: {} weights {} need a last axis of {}, but x is {}",
         operation, transpose ? "transposed" : "untransposed", to_string(values), depth,
         to_string(x.shape()));
  }
  const Shape choices = batch_of(values);
  const Shape batch =
      detail::broadcast_shapes(operation, batch_of(x.shape()), indices ? indices->shape() : choices);
  if (choices.elements() == 0 && batch.elements() != 0) {
    fail(ErrorKind::invalid_operation, "{}: weights {} have no matrix to pick", operation,
         to_string(values));
  }
  const std::int64_t rows = x.rank() == 1 ? 1 : x.shape()[x.rank() - 2];
  constexpr std::size_t kLongest = std::numeric_limits<std::int32_t>::max();
  if (std::max<std::size_t>({Shape(batch.elements(), rows).elements(), choices.elements(),
                             static_cast<std::size_t>(std::max(columns, depth))}) > kLongest) {
    fail(ErrorKind::integer_overflow, "{}: {} times {} has over {} rows, columns or matrices",
         operation, to_string(x.shape()), to_string(values), kLongest);
  }
  return matrices(batch, rows, columns);
}

Array multiply(std::string_view operation, const Stream& stream, const Array& x, const Packed& w,
               const std::optional<Array>& indices, bool transpose, DType dtype) {
  const Shape shape = product_shape(operation, x, w, indices, transpose);
  const std::int64_t columns = shape.lengths().back();
  const std::int64_t depth = x.shape().lengths().back();
  std::vector<std::int64_t> lengths(shape.lengths().begin(), shape.lengths().end());
  if (x.rank() == 1) lengths.erase(lengths.end() - 2);
  if (depth == 0 || shape.elements() == 0) return full(stream, lengths, 0, dtype);

  Array result = empty(stream, lengths, dtype);
  // One matrix of weights is read once for the whole batch.
  const bool is_shared = !indices && w.weights.rank() == 2;
  const Shape worked = is_shared ? Shape(shape.elements() / columns, columns) : shape;
  const Array rows = is_shared || x.rank() == 1 ? reshape(stream, x, {x.size() / depth, depth}) : x;
  detail::multiply_fused(stream, {rows, w, indices, transpose, {result.buffer(), dtype, worked}});
  return result;
}

DType promoted(const Array& x, const Packed& w) { return promote(x.dtype(), w.scale_dtype()); }

}  // namespace

Array quantized_matmul(const Stream& stream, const Array& x, const QuantizedArray& w,
                       bool transpose) {
  INGOT_OPERATION(quantized_matmul, x, w, transpose);
  const Packed parts = detail::checked_parts("quantized_matmul", w);
  return multiply("quantized_matmul", stream, x, parts, {}, transpose, promoted(x, parts));
}

Array gather_qmm(const Stream& stream, const Array& x, const QuantizedArray& w,
                 const Array& indices, GatherQmmOptions options) {
  INGOT_OPERATION(gather_qmm, x, w, indices, options);
  detail::check_integer("gather_qmm", "indices", indices.dtype());
  const Packed parts = detail::checked_parts("gather_qmm", w);
  return multiply("gather_qmm", stream, x, parts, indices, options.transpose, promoted(x, parts));
}

Array mxfp8_matmul(const Stream& stream, const Array& x, const Mxfp8Array& w, bool transpose) {
  INGOT_OPERATION(mxfp8_matmul, x, w, transpose);
  detail::check_float("mxfp8_matmul", "x", x.dtype());
  const Packed parts = detail::checked_parts("mxfp8_matmul", w);
  return multiply("mxfp8_matmul", stream, x, parts, {}, transpose, x.dtype());
}

}  // namespace ingot
