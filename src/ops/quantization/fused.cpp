#include "ops/quantization/fused.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "ops/builtin.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

constexpr std::uint32_t kSimdWidth = 32;

/// As in quantized_product.h.
struct ProductLayout {
  std::int64_t x_stride;
  std::int64_t weight_stride;
  std::int64_t group_stride;
  std::int64_t matrices;
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t depth;
  std::uint32_t batch_rank;
  std::uint32_t matrix_rank;
  std::uint32_t padding = 0;
};

Strides batch_part(Strides axes) { return axes.first(axes.size() - 2); }
std::int64_t row_stride(const Array& array) { return array.strides()[array.rank() - 2]; }

/// The strides of a view with these lengths, once it is broadcast to `rank` axes.
std::vector<std::int64_t> broadcast_strides(Strides lengths, Strides strides, std::size_t rank) {
  std::vector<std::int64_t> result(rank);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    if (lengths[axis] != 1) result[rank - lengths.size() + axis] = strides[axis];
  }
  return result;
}

class FusedProduct {
 public:
  FusedProduct(const Stream& stream, const QuantizedProduct& product)
      : stream_(stream),
        product_(product),
        dtype_(product.result.dtype()),
        scale_(product.w.scale_dtype()),
        index_(product.indices ? product.indices->dtype() : DType::uint32),
        bits_(product.w.bits),
        group_(product.w.group_size),
        rows_(product.result.shape()[product.result.rank() - 2]),
        columns_(product.result.shape().lengths().back()),
        depth_(product.x.shape().lengths().back()),
        batches_(product.result.size() / rows_ / columns_) {}

  void on_gpu() const {
    constexpr std::uint32_t kSimdgroups = 4;
    // Enough to fill a large GPU. With fewer, the depth is split to hide latency.
    constexpr std::size_t kWantedSimdgroups = 16384;
    const std::uint32_t rows = std::min(std::bit_ceil(rows_), 4U);
    const std::uint32_t columns = 4;
    const std::uint32_t row_tiles = divide_rounding_up(rows_, rows);
    const std::size_t tiles = batches_ * row_tiles * divide_rounding_up(columns_, columns);
    std::uint32_t split = 1;
    while (split < kSimdgroups && split * kSimdWidth * kBlockCodes < depth_ &&
           tiles * split < kWantedSimdgroups) {
      split *= 2;
    }
    launch({stream_,
            "quantized_gpu.metal",
            "quantized_matvec",
            {dtype_, scale_, index_, bits_, group_, rows, columns}},
           with_plain_rows(stream_, product_.x, dtype_, 16), 4 * std::gcd(bits_, 4),
           [&](Builtin& kernel) {
             kernel.buffer(product_.result)
                 .value(static_cast<std::uint32_t>(std::countr_zero(split)))
                 .launch(Threadgroups(row_tiles,
                                      divide_rounding_up(columns_, columns * kSimdgroups / split),
                                      batches_),
                         kSimdgroups * kSimdWidth);
           });
  }

  void on_cpu() const {
    constexpr std::uint32_t kLanes = 8;
    // A threadgroup's weights stay in the first-level cache from one row of x to the next.
    constexpr std::uint32_t kTileWeights = 32768;
    const std::uint32_t piece = kWordBits / std::gcd(bits_, kWordBits);
    const std::uint32_t pieces = depth_ / piece;
    const Array x = packed_tightly(stream_, product_.x, dtype_, 1);
    const Array steps = empty(
        stream_, with_last_axis(x.shape(), std::int64_t{round_up(pieces, kLanes)} * (piece + 1)),
        DType::float32);
    Builtin(stream_, "quantized_cpu.metal", "arrange_vectors", {dtype_, scale_, bits_})
        .buffer(x)
        .buffer(steps)
        .value(pieces)
        .launch(Threadgroups(divide_rounding_up(pieces, 256U), x.size() / depth_), 256);

    const std::uint32_t width = round_up(divide_rounding_up(kTileWeights, depth_), 4U);
    launch({stream_,
            "quantized_cpu.metal",
            "quantized_matvec",
            {dtype_, scale_, index_, bits_, group_}},
           steps, 4, [&](Builtin& kernel) {
             kernel.buffer(product_.result)
                 .value(width)
                 .launch(Threadgroups(rows_, divide_rounding_up(columns_, width), batches_),
                         kSimdWidth);
           });
  }

  void by_columns() const {
    constexpr std::uint32_t kThreadgroup = 128;
    constexpr std::size_t kShortestSpan = 32;
    const std::size_t wanted_threads = is_cpu(stream_) ? 8192 : 131072;
    const std::uint32_t width = product_.transpose ? 1 : product_.w.run_width();
    const std::size_t wanted = divide_rounding_up(wanted_threads, product_.result.size() / width);
    const auto span = static_cast<std::uint32_t>(std::max(depth_ / wanted, kShortestSpan));
    const std::uint32_t slices = divide_rounding_up(depth_, span);
    const Array partial = empty(stream_, {product_.result.size(), slices}, DType::float32);
    launch({stream_,
            "quantized_columns.metal",
            "quantized_columns",
            {dtype_, scale_, index_, bits_, group_, width, product_.transpose}},
           with_plain_rows(stream_, product_.x, dtype_, 1), 4, [&](Builtin& kernel) {
             kernel.buffer(partial).value(span).value(slices).launch(
                 Threadgroups(divide_rounding_up(columns_ / width, kThreadgroup),
                              std::size_t{rows_} * slices, batches_),
                 kThreadgroup);
           });
    Builtin(stream_, "quantized_columns.metal", "add_slices", {dtype_})
        .buffer(partial)
        .buffer(product_.result)
        .value(columns_)
        .value(slices)
        .launch(Threadgroups(divide_rounding_up(columns_, kThreadgroup), batches_ * rows_),
                kThreadgroup);
  }

 private:
  /// Leads to a matrix of `x`, and to an index or the number of a matrix of weights.
  [[nodiscard]] Walk batch_walk(const Array& x) const {
    const Strides batch = batch_part(product_.result.shape().lengths());
    const Strides matrices = batch_part(product_.w.weights.shape().lengths());
    std::vector<std::int64_t> numbers(matrices.size());
    std::exclusive_scan(matrices.rbegin(), matrices.rend(), numbers.rbegin(), std::int64_t{1},
                        std::multiplies());
    const std::optional<Array>& indices = product_.indices;
    return {batch,
            {broadcast_strides(batch_part(x.shape().lengths()), x.strides(), batch.size()),
             indices ? broadcast_strides(indices->shape().lengths(), indices->strides(), batch.size())
                     : broadcast_strides(matrices, numbers, batch.size())}};
  }

  /// Binds `PRODUCT_OPERANDS`, and leaves the rest to `finish`.
  void launch(Builtin&& kernel, const Array& x, std::size_t alignment, const auto& finish) const {
    const Packed& w = product_.w;
    const Array weights = with_plain_rows(stream_, w.weights, DType::uint32, alignment);
    Array scales = with_plain_rows(stream_, w.scales, scale_, 1);
    Array biases = w.biases ? with_plain_rows(stream_, *w.biases, scale_, 1) : scales;
    if (!std::ranges::equal(scales.strides(), biases.strides())) {
      scales = packed_tightly(stream_, scales, scale_, 1);
      biases = packed_tightly(stream_, biases, scale_, 1);
    }
    const Strides matrices = batch_part(weights.shape().lengths());
    const Walk batch = batch_walk(x);
    const Walk matrix(matrices, {weights.strides(), scales.strides()});
    const ProductLayout layout{
        .x_stride = row_stride(x),
        .weight_stride = row_stride(weights),
        .group_stride = row_stride(scales),
        .matrices = std::reduce(matrices.begin(), matrices.end(), std::int64_t{1}, std::multiplies()),
        .rows = rows_,
        .columns = columns_,
        .depth = depth_,
        .batch_rank = static_cast<std::uint32_t>(batch.rank()),
        .matrix_rank = static_cast<std::uint32_t>(matrix.rank())};
    kernel.buffer(x).buffer(weights).buffer(scales).buffer(biases).buffer(product_.indices);
    finish(kernel.value(layout).bytes(batch.bytes()).bytes(matrix.bytes()));
  }

  const Stream& stream_;
  const QuantizedProduct& product_;
  DType dtype_;
  DType scale_;
  DType index_;
  int bits_;
  int group_;
  std::uint32_t rows_;
  std::uint32_t columns_;
  std::uint32_t depth_;
  std::size_t batches_;
};

}  // namespace

void multiply_fused(const Stream& stream, const QuantizedProduct& product) {
  const FusedProduct fused(stream, product);
  if (!product.transpose || product.w.group_size % kBlockCodes != 0) {
    fused.by_columns();
  } else if (is_cpu(stream)) {
    fused.on_cpu();
  } else {
    fused.on_gpu();
  }
}

}  // namespace ingot::detail
