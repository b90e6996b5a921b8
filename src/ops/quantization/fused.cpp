#include "ops/quantization/fused.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <string_view>
#include <vector>

#include "ops/builtin.hpp"
#include "ops/neighbours.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

constexpr std::uint32_t kSimdWidth = 32;
/// The CPU's kernel keeps the scales of four rows in threadgroup memory.
constexpr std::int64_t kMostCpuGroups = 2000;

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

bool suits_matvec(const Stream& stream, const QuantizedProduct& product) {
  return product.transpose && product.w.group_size % kBlockCodes == 0 &&
         (strengths_of(stream).many_threads ||
          product.w.scales.shape().lengths().back() <= kMostCpuGroups);
}

/// A team of `1 << split_log2` SIMD-groups computes `rows` by `columns` results.
struct GpuSchedule {
  std::string_view kernel;
  std::uint32_t rows;
  std::uint32_t columns;
  std::uint32_t simdgroups;  ///< In a threadgroup.
  std::uint32_t lanes_along_depth;
  std::uint32_t split_log2 = 0;

  [[nodiscard]] std::uint32_t column_tiles(std::uint32_t all) const {
    return divide_rounding_up(all, columns * (simdgroups >> split_log2));
  }
};

/// Wide tiles read x less often, but there must be enough of them to fill a large GPU. While there
/// are not, teams grow and divide the depth.
GpuSchedule schedule_for_gpu(DType dtype, int bits, std::size_t batches, std::uint32_t rows,
                             std::uint32_t columns, std::uint32_t depth) {
  constexpr std::size_t kWantedSimdgroups = 4096;
  const bool by_tiles = dtype != DType::float32 && rows > 2;
  const std::uint32_t height =
      by_tiles ? std::clamp(std::bit_ceil(rows), 8U, 32U) : std::min(std::bit_ceil(rows), 4U);
  const std::size_t strips = batches * divide_rounding_up(rows, height);
  const bool is_wide = strips * columns >= (by_tiles ? 16384 : 4096);
  const bool suits_widest = height == 32 && bits <= 4;
  GpuSchedule schedule =
      by_tiles
          ? GpuSchedule{"quantized_tiles", height, is_wide && suits_widest ? 64U : 32U,
                        is_wide ? 4U : 8U, 4}
          : GpuSchedule{"quantized_matvec", height, is_wide && height < 4 ? 8U : 4U, 4, kSimdWidth};
  const std::size_t tiles = strips * divide_rounding_up(columns, schedule.columns);
  for (std::uint32_t team = 1; team < schedule.simdgroups && team * tiles < kWantedSimdgroups &&
                               team * schedule.lanes_along_depth * kBlockCodes < depth;
       team *= 2) {
    ++schedule.split_log2;
  }
  return schedule;
}

constexpr std::uint32_t kMostSortedMatrices = 4096;

std::int64_t matrix_count(const QuantizedProduct& product) {
  const Strides matrices = batch_part(product.w.weights.shape().lengths());
  return std::reduce(matrices.begin(), matrices.end(), std::int64_t{1}, std::multiplies());
}

bool has_warpgroup_form(const Stream& stream, const QuantizedProduct& product) {
  return strengths_of(stream).warpgroups && suits_matvec(stream, product) &&
         product.result.dtype() != DType::float32 && matrix_count(product) <= kMostSortedMatrices;
}

/// Sorting and arranging the rows pays once enough of them share a matrix.
bool suits_warpgroups(const Stream& stream, const QuantizedProduct& product) {
  const Shape& shape = product.result.shape();
  const auto rows = static_cast<std::int64_t>(shape.elements()) / shape.lengths().back();
  constexpr std::int64_t kFewRows = 32;
  const bool reads_singly = shape[shape.rank() - 2] <= 2;
  return has_warpgroup_form(stream, product) && rows > kFewRows &&
         rows > (reads_singly ? 4 : kFewRows) * matrix_count(product);
}

/// As `quantized_by_warpgroups` takes them.
struct WarpgroupSchedule {
  static constexpr std::uint32_t kWarpgroups = 2;
  static constexpr std::uint32_t kStages = 3;

  std::uint32_t rows, strips, tiles, slices, steps;
};

/// A tile's time is about that of its rows and this many more, for decoding the weights.
constexpr std::uint32_t kDecodingRows = 64;

std::uint32_t tile_rows(std::uint32_t rows, std::uint32_t matrices, std::uint32_t strips,
                        std::uint32_t processors) {
  // Each height is a kernel of its own.
  constexpr std::array<std::uint32_t, 8> kHeights = {32, 64, 96, 128, 144, 176, 208, 256};
  // Matrices get unequal shares, so this leaves two standard deviations to spare.
  const std::uint32_t share = divide_rounding_up(rows, matrices);
  const std::uint32_t most =
      matrices == 1 ? rows : share + static_cast<std::uint32_t>(2 * std::sqrt(share));
  return std::ranges::min(kHeights, {}, [&](std::uint32_t height) {
    const std::size_t threadgroups =
        std::size_t{strips} * matrices * divide_rounding_up(most, height);
    return divide_rounding_up(threadgroups, processors) * (height + kDecodingRows);
  });
}

WarpgroupSchedule schedule_for_warpgroups(std::uint32_t rows, std::uint32_t matrices,
                                          std::uint32_t columns, std::uint32_t steps,
                                          std::uint32_t processors) {
  constexpr std::uint32_t kLeastSliceSteps = 4;
  WarpgroupSchedule s{};
  s.strips = divide_rounding_up(columns, 64 * WarpgroupSchedule::kWarpgroups);
  s.rows = tile_rows(rows, matrices, s.strips, processors);
  s.tiles = divide_rounding_up(rows, s.rows) + matrices - 1;
  const std::size_t unsliced = std::size_t{s.strips} * s.tiles;
  s.slices = std::max<std::size_t>(
      std::min<std::size_t>(processors / unsliced, steps / kLeastSliceSteps), 1);
  s.steps = divide_rounding_up(steps, s.slices);
  return s;
}

/// The same weights, copied where their rows do not suit the kernels.
Packed with_plain_parts(const Stream& stream, Packed w, std::size_t alignment) {
  const DType dtype = w.scale_dtype();
  w.weights = with_plain_rows(stream, w.weights, DType::uint32, alignment);
  w.scales = with_plain_rows(stream, w.scales, dtype, 1);
  if (!w.biases) return w;
  w.biases = with_plain_rows(stream, *w.biases, dtype, 1);
  if (!std::ranges::equal(w.scales.strides(), w.biases->strides())) {
    w.scales = packed_tightly(stream, w.scales, dtype, 1);
    w.biases = packed_tightly(stream, *w.biases, dtype, 1);
  }
  return w;
}

/// The product's weights have plain parts.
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
    if (const std::optional<Streaming> sizes = streaming()) {
      return launch_alone(
          stream_, {as_vector(product_.x, depth_), as_vector(product_.result, columns_),
                    [product = product_, sizes](const Stream& on, const Neighbours& neighbours) {
                      FusedProduct(on, product).stream_with(neighbours, *sizes);
                    }});
    }
    const GpuSchedule schedule = gpu_schedule();
    launch({stream_,
            "quantized_gpu.metal",
            schedule.kernel,
            {dtype_, scale_, index_, bits_, group_, schedule.rows, schedule.columns,
             schedule.simdgroups}},
           product_.x, [&](Builtin& kernel) {
             kernel.buffer(product_.result)
                 .value(schedule.split_log2)
                 .launch(Threadgroups(divide_rounding_up(rows_, schedule.rows),
                                      schedule.column_tiles(columns_), batches_),
                         schedule.simdgroups * kSimdWidth);
           });
    if (!is_one_row()) return;
    // Beyond what a large GPU runs at once, this kernel has no arithmetic to spare.
    constexpr std::uint32_t kTilesAtOnce = 512;
    explain_last_launch(stream_, [&] {
      return RowProduct{as_vector(product_.x, depth_), as_vector(product_.result, columns_),
                        [product = product_](const Stream& on, const Neighbours& neighbours) {
                          FusedProduct(on, product).merged_with(neighbours);
                        },
                        schedule.column_tiles(columns_) <= kTilesAtOnce};
    });
  }

  void by_warpgroups() const {
    constexpr std::uint32_t kStep = 4 * kBlockCodes;
    constexpr std::uint32_t kThreadgroup = 256;
    constexpr std::uint32_t kSorters = 1024;
    const auto rows = static_cast<std::uint32_t>(batches_ * rows_);
    const std::uint32_t matrices = matrix_count(product_);
    const WarpgroupSchedule schedule = schedule_for_warpgroups(
        rows, matrices, columns_, divide_rounding_up(depth_, kStep), processor_count(stream_));
    const Array x = with_plain_rows(stream_, product_.x, dtype_, 1);
    const auto kernel_for = [&](std::string_view name,
                                std::initializer_list<TemplateArgument> templates) {
      return Builtin(stream_, "quantized_warpgroups.metal", name, templates);
    };

    std::optional<Array> order;
    std::optional<Array> tiles;
    if (matrices > 1 || batches_ > 1) {
      order = empty(stream_, {rows}, DType::uint32);
      tiles = empty(stream_, {schedule.tiles, 3}, DType::uint32);
      launch(
          kernel_for("sort_rows", {scale_, index_, schedule.rows, kMostSortedMatrices, kSorters}),
          x, [&](Builtin& kernel) {
            kernel.buffer(order).buffer(tiles).value(rows).value(schedule.tiles);
            kernel.launch(Threadgroups(1), kSorters);
          });
    }
    const std::uint32_t steps = schedule.slices * schedule.steps;
    const Array arranged = empty(stream_, {std::size_t{steps} * rows, kStep}, dtype_);
    launch(kernel_for("arrange_rows", {dtype_, scale_, index_}), x, [&](Builtin& kernel) {
      kernel.buffer(order).buffer(arranged).value(rows).value(steps);
      kernel.launch(Threadgroups(divide_rounding_up(steps * (kStep / 8), kThreadgroup), rows),
                    kThreadgroup);
    });
    std::optional<Array> partial;
    if (schedule.slices > 1) {
      partial = empty(stream_, {rows, schedule.slices, columns_}, DType::float32);
    }
    launch(kernel_for("quantized_by_warpgroups",
                      {dtype_, scale_, index_, bits_, group_, schedule.rows,
                       WarpgroupSchedule::kWarpgroups, WarpgroupSchedule::kStages}),
           arranged, [&](Builtin& kernel) {
             kernel.buffer(order).buffer(tiles).buffer(product_.result).buffer(partial);
             kernel.value(rows)
                 .value(schedule.steps)
                 .launch(Threadgroups(schedule.strips, schedule.tiles, schedule.slices),
                         WarpgroupSchedule::kWarpgroups * 4 * kSimdWidth);
           });
    if (partial) add_slices(*partial, schedule.slices);
  }

  void on_cpu() const {
    constexpr std::uint32_t kLanes = 8;
    constexpr std::uint32_t kThreadgroup = 256;
    const std::uint32_t piece = kWordBits / std::gcd(bits_, kWordBits);
    const std::uint32_t first_step = round_up(depth_ / group_, kLanes);
    const std::uint64_t stride = std::uint64_t{first_step} + round_up(depth_, piece * kLanes);
    const Array x = packed_tightly(stream_, product_.x, dtype_, 16);
    const Array arranged = empty(
        stream_, with_last_axis(x.shape(), static_cast<std::int64_t>(stride)), DType::float32);
    Builtin(stream_, "quantized_cpu.metal", "arrange_vectors", {dtype_, scale_, bits_, group_})
        .buffer(x)
        .buffer(arranged)
        .value(depth_)
        .value(stride)
        .value(first_step)
        .launch(Threadgroups(divide_rounding_up(depth_ / piece, kThreadgroup), x.size() / depth_),
                kThreadgroup);

    // Long tiles stream best, but they must go round the cores, and stay in the second-level cache
    // from one row of x to the next.
    const std::uint32_t wanted_tiles = 2 * processor_count(stream_);
    constexpr std::uint32_t kLargestTile = 1 << 19;
    const std::uint32_t width =
        round_up(std::min(divide_rounding_up(columns_, wanted_tiles), kLargestTile / depth_ + 1),
                 kSimdWidth);
    launch({stream_,
            "quantized_cpu.metal",
            "quantized_matvec",
            {dtype_, scale_, index_, bits_, group_, kMostCpuGroups}},
           arranged, [&](Builtin& kernel) {
             kernel.buffer(product_.result)
                 .value(width)
                 .value(first_step)
                 .launch(Threadgroups(rows_, divide_rounding_up(columns_, width), batches_),
                         kSimdWidth);
           });
  }

  void by_columns() const {
    constexpr std::uint32_t kThreadgroup = 128;
    constexpr std::size_t kShortestSpan = 32;
    const std::size_t wanted_threads = strengths_of(stream_).many_threads ? 131072 : 8192;
    const std::uint32_t width = product_.transpose ? 1 : product_.w.run_width();
    const std::size_t wanted = divide_rounding_up(wanted_threads, product_.result.size() / width);
    const auto span = static_cast<std::uint32_t>(std::max(depth_ / wanted, kShortestSpan));
    const std::uint32_t slices = divide_rounding_up(depth_, span);
    const Array partial = empty(stream_, {product_.result.size(), slices}, DType::float32);
    launch({stream_,
            "quantized_columns.metal",
            "quantized_columns",
            {dtype_, scale_, index_, bits_, group_, width, product_.transpose}},
           with_plain_rows(stream_, product_.x, dtype_, 1), [&](Builtin& kernel) {
             kernel.buffer(partial).value(span).value(slices).launch(
                 Threadgroups(divide_rounding_up(columns_ / width, kThreadgroup),
                              std::size_t{rows_} * slices, batches_),
                 kThreadgroup);
           });
    add_slices(partial, slices);
  }

 private:
  [[nodiscard]] GpuSchedule gpu_schedule() const {
    return schedule_for_gpu(dtype_, bits_, batches_, rows_, columns_, depth_);
  }

  [[nodiscard]] bool is_one_row() const { return rows_ == 1 && batches_ == 1 && !product_.indices; }

  [[nodiscard]] Array row_of(const Neighbours& neighbours) const {
    return Array::strided(neighbours.x().buffer(), dtype_, {1, depth_}, {0, 1},
                          neighbours.x().byte_offset());
  }

  [[nodiscard]] std::optional<Streaming> streaming() const {
    if (!is_one_row() || bits_ != 4 || scale_ != dtype_) return std::nullopt;
    return Streaming::of(stream_, dtype_, depth_, columns_, kFourBitWeights,
                         {4 * row_stride(product_.w.weights), 2 * row_stride(product_.w.scales)});
  }

  void stream_with(const Neighbours& neighbours, const Streaming& sizes) const {
    launch(neighbours.kernel(stream_, "streamed_quantized", sizes, {group_}), row_of(neighbours),
           [&](Builtin& kernel) { neighbours.launch(kernel.buffer(product_.result), sizes); });
  }

  void merged_with(const Neighbours& neighbours) const {
    constexpr std::size_t kResident = 4;
    const GpuSchedule schedule = gpu_schedule();
    launch(
        neighbours.kernel(stream_, "merged_quantized", {scale_, bits_, group_, schedule.columns}),
        row_of(neighbours), [&](Builtin& kernel) {
          kernel.buffer(product_.result).value(schedule.split_log2);
          neighbours.launch(stream_, kernel, schedule.column_tiles(columns_), kResident);
        });
  }

  void add_slices(const Array& partial, std::uint32_t slices) const {
    constexpr std::uint32_t kThreadgroup = 128;
    Builtin(stream_, "quantized_columns.metal", "add_slices", {dtype_})
        .buffer(partial)
        .buffer(product_.result)
        .value(columns_)
        .value(slices)
        .launch(Threadgroups(divide_rounding_up(columns_, kThreadgroup), batches_ * rows_),
                kThreadgroup);
  }

  /// Leads to a matrix of `x`, and to an index or the number of a matrix of weights.
  [[nodiscard]] Walk batch_walk(const Array& x) const {
    const Strides batch = batch_part(product_.result.shape().lengths());
    const Strides matrices = batch_part(product_.w.weights.shape().lengths());
    std::vector<std::int64_t> numbers(matrices.size());
    std::exclusive_scan(matrices.rbegin(), matrices.rend(), numbers.rbegin(), std::int64_t{1},
                        std::multiplies());
    const std::optional<Array>& indices = product_.indices;
    return {
        batch,
        {broadcast_strides(batch_part(x.shape().lengths()), x.strides(), batch.size()),
         indices ? broadcast_strides(indices->shape().lengths(), indices->strides(), batch.size())
                 : broadcast_strides(matrices, numbers, batch.size())}};
  }

  /// Binds `PRODUCT_OPERANDS`, and leaves the rest to `finish`.
  void launch(Builtin&& kernel, const Array& x, const auto& finish) const {
    const Array& weights = product_.w.weights;
    const Array& scales = product_.w.scales;
    const Array biases = product_.w.biases.value_or(scales);
    const Strides matrices = batch_part(weights.shape().lengths());
    const Walk batch = batch_walk(x);
    const Walk matrix(matrices, {weights.strides(), scales.strides()});
    const ProductLayout layout{.x_stride = row_stride(x),
                               .weight_stride = row_stride(weights),
                               .group_stride = row_stride(scales),
                               .matrices = matrix_count(product_),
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

std::int64_t most_fused_rows(const Stream& stream, const QuantizedProduct& product) {
  if (!suits_matvec(stream, product)) return 4;
  if (has_warpgroup_form(stream, product)) return 1024;
  return strengths_of(stream).narrow_products && product.result.dtype() != DType::float32 ? 96 : 16;
}

void multiply_fused(const Stream& stream, QuantizedProduct product) {
  const bool reads_blocks = suits_matvec(stream, product) && strengths_of(stream).many_threads;
  product.w =
      with_plain_parts(stream, product.w, reads_blocks ? std::gcd(4 * product.w.bits, 16) : 4);
  const FusedProduct fused(stream, product);
  if (!suits_matvec(stream, product)) {
    fused.by_columns();
  } else if (!reads_blocks) {
    fused.on_cpu();
  } else if (suits_warpgroups(stream, product)) {
    fused.by_warpgroups();
  } else {
    product.x = with_plain_rows(stream, product.x, product.result.dtype(), 16);
    fused.on_gpu();
  }
}

}  // namespace ingot::detail
