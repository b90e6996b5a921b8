// The public products: their shapes, and the choice between fused kernels and dense slabs.
#include <algorithm>
#include <limits>
#include <numeric>
#include <vector>

#include "ingot/ops/creation.hpp"
#include "ingot/ops/elementwise.hpp"
#include "ingot/ops/views.hpp"
#include "ops/builtin.hpp"
#include "ops/matmul/gathering.hpp"
#include "ops/matmul/product.hpp"
#include "ops/quantization/fused.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::batch_of;
using detail::fail;
using detail::Packed;

/// That of `x` times `w`, in which a vector `x` is one row.
Shape product_shape(std::string_view operation, const Array& x, const Packed& w,
                    const std::optional<Array>& indices, bool transpose) {
  const Shape values = w.shape();
  if (x.rank() == 0 || values.rank() < 2) {
    fail(ErrorKind::invalid_shape, "{}: x needs 1 or more axes and w 2, but they are {} and {}",
         operation, to_string(x.shape()), to_string(values));
  }
  const std::int64_t depth = values[values.rank() - (transpose ? 1 : 2)];
  const std::int64_t columns = values[values.rank() - (transpose ? 2 : 1)];
  if (x.shape().lengths().back() != depth) {
    fail(ErrorKind::invalid_shape, "{}: {} weights {} need a last axis of {}, but x is {}",
         operation, transpose ? "transposed" : "untransposed", to_string(values), depth,
         to_string(x.shape()));
  }
  const Shape choices = batch_of(values);
  const Shape batch = detail::broadcast_shapes(operation, batch_of(x.shape()),
                                               indices ? indices->shape() : choices);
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
  return detail::with_matrices(batch, rows, columns);
}

/// At most `count` positions of an axis, from `first` on.
Array part_of(const Stream& stream, const Array& x, std::size_t axis, std::int64_t first,
              std::int64_t count) {
  std::vector<std::int64_t> starts(x.rank());
  std::vector<std::int64_t> stops(x.shape().lengths().begin(), x.shape().lengths().end());
  starts[axis] = first;
  stops[axis] = first + count;
  return slice(stream, x, starts, stops);
}

/// Decodes the weights of some columns at a time, so that they never take much memory.
void multiply_in_slabs(const Stream& stream, const detail::QuantizedProduct& product) {
  const auto& [x, w, indices, transpose, result] = product;
  const std::int64_t slab_elements = detail::strengths_of(stream).many_threads ? 1 << 25 : 1 << 22;
  const std::int64_t columns = result.shape().lengths().back();
  // Slabs start at whole words and whole groups, and suit the tiles of a dense product.
  const std::int64_t unit = std::lcm<std::int64_t>(128, transpose ? 1 : w.group_size);
  const auto column_elements = static_cast<std::int64_t>(w.shape().elements()) / columns;
  const std::int64_t width = std::max(slab_elements / column_elements / unit * unit, unit);
  const std::size_t axis = w.weights.rank() - (transpose ? 2 : 1);
  const Array rows = astype(stream, x, result.dtype());
  for (std::int64_t first = 0; first < columns; first += width) {
    // A packed row of the part has this many elements for so many values.
    const auto cut = [&](const Array& part, std::int64_t elements, std::int64_t per_values) {
      if (transpose) return part_of(stream, part, axis, first, width);
      return part_of(stream, part, axis, first / per_values * elements,
                     width / per_values * elements);
    };
    Packed slab = w;
    slab.weights = cut(w.weights, w.bits, detail::kBlockCodes);
    slab.scales = cut(w.scales, 1, w.group_size);
    if (w.biases) slab.biases = cut(*w.biases, 1, w.group_size);
    const Array dense = detail::decode(stream, slab, result.dtype());
    detail::multiply_into(stream, part_of(stream, result, result.rank() - 1, first, width),
                          {rows, transpose ? swap_axes(stream, dense, -1, -2) : dense});
  }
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
  const bool flattens = is_shared ? x.rank() != 2 : x.rank() == 1;
  const Array rows = flattens ? reshape(stream, x, {x.size() / depth, depth}) : x;
  const detail::QuantizedProduct product{
      rows, w, indices, transpose, {result.buffer(), dtype, worked}};
  if (indices || worked[worked.rank() - 2] <= detail::most_fused_rows(stream, product)) {
    detail::multiply_fused(stream, product);
  } else {
    multiply_in_slabs(stream, product);
  }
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
  return gather_qmm(stream, x, w, GatherIndices{.right = indices}, options);
}

Array gather_qmm(const Stream& stream, const Array& x, const QuantizedArray& w,
                 const GatherIndices& indices, GatherQmmOptions options) {
  INGOT_OPERATION(gather_qmm, x, w, indices, options);
  const Packed parts = detail::checked_parts("gather_qmm", w);
  return multiply("gather_qmm", stream, detail::picked_left("gather_qmm", stream, x, indices),
                  parts, indices.right, options.transpose, promoted(x, parts));
}

Array gather_mxfp4(const Stream& stream, const Array& x, const Mxfp4Array& w,
                   const GatherIndices& indices, GatherQmmOptions options) {
  INGOT_OPERATION(gather_mxfp4, x, w, indices, options);
  detail::check_float("gather_mxfp4", "x", x.dtype());
  const Packed parts = detail::checked_parts("gather_mxfp4", w);
  return multiply("gather_mxfp4", stream, detail::picked_left("gather_mxfp4", stream, x, indices),
                  parts, indices.right, options.transpose, x.dtype());
}

Array mxfp4_matmul(const Stream& stream, const Array& x, const Mxfp4Array& w, bool transpose) {
  INGOT_OPERATION(mxfp4_matmul, x, w, transpose);
  detail::check_float("mxfp4_matmul", "x", x.dtype());
  const Packed parts = detail::checked_parts("mxfp4_matmul", w);
  return multiply("mxfp4_matmul", stream, x, parts, {}, transpose, x.dtype());
}

Array mxfp8_matmul(const Stream& stream, const Array& x, const Mxfp8Array& w, bool transpose) {
  INGOT_OPERATION(mxfp8_matmul, x, w, transpose);
  detail::check_float("mxfp8_matmul", "x", x.dtype());
  const Packed parts = detail::checked_parts("mxfp8_matmul", w);
  return multiply("mxfp8_matmul", stream, x, parts, {}, transpose, x.dtype());
}

}  // namespace ingot
