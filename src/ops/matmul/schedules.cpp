// Chooses among Ingot's own matrix kernels, and launches them.

#include <algorithm>
#include <array>
#include <bit>

#include "ops/batch_integers.hpp"
#include "ops/builtin.hpp"
#include "ops/matmul/product.hpp"
#include "ops/neighbours.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"
#include "support/host_cpu.hpp"

namespace ingot::detail {
namespace {

constexpr std::int64_t kMostVectors = 4;
constexpr std::int64_t kLanes = 32;
constexpr std::int64_t kColumnsToFillGpu = 4096;

/// `Product` in matmul.h.
struct Parameters {
  std::uint32_t m, n, k, batch_rank;
  float alpha, beta;
  std::array<std::int64_t, 2> a, b, c, out;
  std::array<std::int64_t, 3> choices = {};
  BatchIntegers indices = {};
};

/// Binds `PRODUCT_ARGUMENTS`.
Builtin& bind_product(Builtin& kernel, const Product& product) {
  const auto strides = [](const Matrix& matrix) {
    return std::array{matrix.row_stride, matrix.column_stride};
  };
  Parameters parameters{static_cast<std::uint32_t>(product.m),
                        static_cast<std::uint32_t>(product.n),
                        static_cast<std::uint32_t>(product.k),
                        static_cast<std::uint32_t>(product.batch.size()),
                        product.alpha,
                        product.beta,
                        strides(product.a),
                        strides(product.b),
                        strides(product.c.value_or(product.out)),
                        strides(product.out)};
  const std::optional<Choices>& choices = product.choices;
  if (choices) {
    parameters.choices = {choices->count, choices->a, choices->b};
    parameters.indices = batch_integers("gather_mm", "indices", ErrorKind::invalid_shape,
                                        choices->indices, product.batches());
  }
  return kernel.buffer(product.a.array)
      .buffer(product.b.array)
      .buffer(product.c ? std::optional(product.c->array) : std::nullopt)
      .buffer(product.out.array)
      .value(parameters)
      .bytes(std::as_bytes(std::span(product.batch)))
      .buffer(choices ? std::optional(choices->indices) : std::nullopt);
}

void launch(Builtin&& kernel, const Product& product, Size threadgroups, std::int64_t threads) {
  threadgroups.z = product.batches();
  bind_product(kernel, product).launch(Threadgroups(threadgroups), threads);
}

std::uint64_t blocks(std::int64_t length, std::int64_t block) {
  return divide_rounding_up<std::uint64_t>(length, block);
}

std::int64_t chunk_width(const Product& product) {
  return static_cast<std::int64_t>(16 / size_of(product.dtype()));
}

/// Whether a factor's runs of `run` consecutive elements, `pitch` apart, are whole 16-byte chunks.
bool is_chunked(const Product& product, const Matrix& factor, std::int64_t run,
                std::int64_t pitch) {
  const std::int64_t width = chunk_width(product);
  const auto stride = &factor == &product.a ? &BatchAxis::a : &BatchAxis::b;
  const std::optional<Choices>& choices = product.choices;
  if (choices && (&factor == &product.a ? choices->a : choices->b) % width != 0) return false;
  return is_aligned(factor.array, 16) && run % width == 0 && pitch % width == 0 &&
         std::ranges::all_of(product.batch,
                             [&](const BatchAxis& axis) { return axis.*stride % width == 0; });
}

/// Each result is the dot product of two runs.
bool is_dot_form(const Product& p) { return p.b.row_stride == 1 && p.a.column_stride == 1; }

bool has_chunked_dots(const Product& p) {
  return is_chunked(p, p.a, p.k, p.a.row_stride) && is_chunked(p, p.b, p.k, p.b.column_stride);
}

bool is_row_product(const Product& p) {
  return p.m == 1 && p.batches() == 1 && !p.choices && has_chunked_dots(p) &&
         p.out.column_stride == 1;
}

/// `launch_with(stream, product, neighbours)` gets a product that reads the neighbours' row.
RowProduct as_row_product(const Product& p, auto launch_with) {
  return {as_vector(p.a.array, p.k), as_vector(p.out.array, p.n),
          [=](const Stream& on, const Neighbours& neighbours) {
            Product merged = p;
            merged.a.array = neighbours.x();
            launch_with(on, merged, neighbours);
          }};
}

bool launch_streamed_dots(const Stream& stream, const Product& p) {
  if (!is_row_product(p)) return false;
  const auto streaming =
      Streaming::of(stream, p.dtype(), p.k, p.n, kDenseWeights, {2 * p.b.column_stride});
  if (!streaming) return false;
  launch_alone(stream,
               as_row_product(p, [sizes = *streaming](const Stream& on, const Product& merged,
                                                      const Neighbours& neighbours) {
                 Builtin kernel = neighbours.kernel(on, "streamed_dots", sizes, {});
                 neighbours.launch(bind_product(kernel, merged), sizes);
               }));
  return true;
}

void launch_dots_on_gpu(const Stream& stream, const Product& p) {
  if (launch_streamed_dots(stream, p)) return;
  constexpr std::int64_t kColumns = 2;
  constexpr std::int64_t kSimdgroups = 4;
  constexpr std::int64_t kThreads = kSimdgroups * kLanes;
  const std::int64_t width = has_chunked_dots(p) ? chunk_width(p) : 1;
  const std::int64_t packets = p.k / width;
  // Each further round of loads costs the memory's latency, unless other columns hide it.
  const bool shares_columns =
      packets >= 3 * kThreads || (packets > kThreads && p.n * p.batches() <= kColumnsToFillGpu);
  const std::int64_t team = shares_columns ? kSimdgroups : 1;
  const int loads = packets > 3 * kThreads && width > 1 ? 2 : 3;
  const std::uint64_t tiles = blocks(p.n, kColumns * kSimdgroups / team);
  launch(Builtin(stream, "matvec.metal", "dot_products",
                 {p.dtype(), p.m, kColumns, width, loads, kSimdgroups, team}),
         p, tiles, kThreads);
  if (!is_row_product(p)) return;
  explain_last_launch(stream, [&] {
    return as_row_product(
        p, [=](const Stream& on, const Product& merged, const Neighbours& neighbours) {
          constexpr std::size_t kResident = 8;
          Builtin kernel = neighbours.kernel(on, "merged_dots", {loads, team});
          neighbours.launch(on, bind_product(kernel, merged), tiles, kResident);
        });
  });
}

void launch_dots_on_cpu(const Stream& stream, const Product& p) {
  // A pair of bfloats widens with a shift and a mask, where single ones need shuffles too.
  const int width = p.dtype() == DType::bfloat16 && has_chunked_dots(p) ? 2 : 1;
  const int columns = p.m <= 2 ? 4 : 1;
  launch(Builtin(stream, "matvec.metal", "dot_products", {p.dtype(), p.m, columns, width, 1, 1, 1}),
         p, blocks(p.n, columns), kLanes);
}

void launch_strips_on_gpu(const Stream& stream, const Product& p) {
  constexpr int kLoads = 4;
  const std::int64_t width = is_chunked(p, p.b, p.n, p.b.row_stride) ? chunk_width(p) : 1;
  // Narrow strips spread a small matrix over more multiprocessors, and wide ones read whole lines.
  const std::int64_t packets = p.n / width * p.batches();
  const std::int64_t across =
      width == 1 ? kLanes : std::clamp<std::int64_t>(std::bit_floor(blocks(packets, 128)), 2, 8);
  const std::int64_t simdgroups = across == 8 ? 8 : 16;
  launch(Builtin(stream, "matvec.metal", "strip_sums",
                 {p.dtype(), p.m, width, across, kLoads, simdgroups}),
         p, blocks(p.n, across * width), simdgroups * kLanes);
}

/// How many threadgroups each matrix needs to occupy every core.
std::uint64_t cores_per_matrix(const Stream& stream, const Product& p) {
  return blocks(processor_count(stream), p.batches());
}

void launch_strips_on_cpu(const Stream& stream, const Product& p) {
  constexpr std::int64_t kMostSteps = 128;
  const std::uint64_t strips =
      std::max(blocks(p.n, kMostSteps * kLanes),
               std::min(cores_per_matrix(stream, p), blocks(p.n, 4 * kLanes)));
  launch(Builtin(stream, "matvec.metal", "wide_strip_sums", {p.dtype(), p.m, kMostSteps}), p,
         strips, kLanes);
}

/// A row of sums is 32 floats: two of AVX-512's 32 registers, but four of AVX2's 16.
int rows_in_registers() { return runs_here("x86-64-v4") ? 12 : 2; }

void launch_panels(const Stream& stream, const Product& p) {
  // The sums of a block, and its panels, are to stay in the second-level cache.
  constexpr std::int64_t kMostRows = 384;
  constexpr std::int64_t kMostPanels = 8;
  std::uint64_t strips = blocks(p.n, kMostPanels * kLanes);
  std::uint64_t bands = blocks(p.m, kMostRows);
  while (strips * bands < cores_per_matrix(stream, p) &&
         std::max(p.m / bands, p.n / strips) >= 2 * kLanes) {
    ++(p.m / bands > p.n / strips ? bands : strips);
  }
  if (p.dtype() == DType::bfloat16 && strengths_of(stream).matrix_unit && enable_matrix_unit()) {
    return launch(Builtin(stream, "gemm_cpu.metal", "gemm_matrix_unit",
                          {kMostRows, kMostPanels, p.b.column_stride != 1}),
                  p, {strips, bands}, kLanes);
  }
  launch(Builtin(stream, "gemm_cpu.metal", "gemm_cpu",
                 {p.dtype(), rows_in_registers(), kMostRows, kMostPanels, p.b.column_stride != 1,
                  multiplies_pairs(stream, p.dtype()) ? 2 : 1}),
         p, {strips, bands}, kLanes);
}

bool suits_warpgroups(const Stream& stream, const Product& p) {
  return strengths_of(stream).warpgroups && p.dtype() != DType::float32 &&
         p.out.column_stride == 1 && (!p.c || p.c->column_stride == 1) && std::min(p.m, p.n) > 32;
}

void launch_warpgroups(const Stream& stream, const Product& p) {
  // The largest block that leaves few multiprocessors idle.
  const auto fills = [&](std::int64_t rows, std::int64_t columns) {
    return 2 * p.m > rows && 2 * p.n > columns &&
           4 * blocks(p.m, rows) * blocks(p.n, columns) * p.batches() >=
               3U * processor_count(stream);
  };
  const std::int64_t columns = fills(128, 256) ? 256 : fills(128, 128) ? 128 : 64;
  const std::int64_t rows = std::min<std::int64_t>(columns, 128);
  const std::int64_t simdgroups = columns == 256 ? 8 : 4;
  launch(Builtin(stream, "gemm_warpgroups.metal", "gemm_by_warpgroups",
                 {p.dtype(), rows, columns, simdgroups, p.a.column_stride != 1,
                  p.b.column_stride != 1}),
         p, {blocks(p.n, columns), blocks(p.m, rows)}, simdgroups * kLanes);
}

void launch_tiles(const Stream& stream, const Product& p) {
  constexpr std::uint64_t kBlocksToFillGpu = 256;
  const bool a_transposed = p.a.column_stride != 1;
  const bool b_transposed = p.b.column_stride != 1;
  const bool chunked = (a_transposed ? is_chunked(p, p.a, p.m, p.a.column_stride)
                                     : is_chunked(p, p.a, p.k, p.a.row_stride)) &&
                       (b_transposed ? is_chunked(p, p.b, p.k, p.b.column_stride)
                                     : is_chunked(p, p.b, p.n, p.b.row_stride));
  // Only tensor cores need large blocks to keep them fed.
  const bool large = chunked && p.dtype() != DType::float32 && std::min(p.m, p.n) > 64 &&
                     blocks(p.m, 128) * blocks(p.n, 128) * p.batches() >= kBlocksToFillGpu;
  const std::int64_t side = large ? 128 : 64;
  launch(Builtin(stream, "gemm.metal", "gemm",
                 {p.dtype(), side, chunked ? chunk_width(p) : 1, a_transposed, b_transposed}),
         p, {blocks(p.n, side), blocks(p.m, side)}, 4 * kLanes);
}

bool has_vector_form(const Product& p) {
  return p.m <= kMostVectors && (is_dot_form(p) || p.b.column_stride == 1);
}

}  // namespace

bool outruns_vendor(const Stream& stream, const Product& p) {
  if (!has_vector_form(p)) return false;
  if (!strengths_of(stream).many_threads) return true;
  // A library splits a long sum over the whole GPU, and gives several rows to the tensor cores.
  if (!is_dot_form(p)) return p.m == 1 && p.n * p.k <= 1 << 20;
  if (p.k > 64 * p.n * p.batches() && p.k > 1 << 14) return false;
  return p.m == 1 || p.dtype() == DType::float32 || p.n * p.k <= (1 << 22) / p.m;
}

bool multiplies_pairs(const Stream& stream, DType dtype) {
  return dtype == DType::bfloat16 && strengths_of(stream).pair_products;
}

void launch_own_kernel(const Stream& stream, Product p) {
  const bool few_threads = !strengths_of(stream).many_threads;
  if (!has_vector_form(p)) {
    if (p.out.column_stride != 1) p.transpose();
    if (suits_warpgroups(stream, p)) return launch_warpgroups(stream, p);
    few_threads ? launch_panels(stream, p) : launch_tiles(stream, p);
  } else if (is_dot_form(p)) {
    few_threads ? launch_dots_on_cpu(stream, p) : launch_dots_on_gpu(stream, p);
  } else {
    few_threads ? launch_strips_on_cpu(stream, p) : launch_strips_on_gpu(stream, p);
  }
}

}  // namespace ingot::detail
