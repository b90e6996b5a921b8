// Chooses among Ingot's own matrix kernels, and launches them.

#include <algorithm>
#include <array>
#include <bit>

#include "ops/builtin.hpp"
#include "ops/matmul/product.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

constexpr std::int64_t kMostVectors = 4;
constexpr std::int64_t kLanes = 32;

/// `Product` in matmul.h.
struct Parameters {
  std::uint32_t m, n, k, batch_rank;
  float alpha, beta;
  std::array<std::int64_t, 2> a, b, c, out;
};

void launch(Builtin&& kernel, const Product& product, Size threadgroups, std::int64_t threads) {
  const auto strides = [](const Matrix& matrix) {
    return std::array{matrix.row_stride, matrix.column_stride};
  };
  const Parameters parameters{static_cast<std::uint32_t>(product.m),
                              static_cast<std::uint32_t>(product.n),
                              static_cast<std::uint32_t>(product.k),
                              static_cast<std::uint32_t>(product.batch.size()),
                              product.alpha,
                              product.beta,
                              strides(product.a),
                              strides(product.b),
                              strides(product.c.value_or(product.out)),
                              strides(product.out)};
  threadgroups.z = product.batches();
  kernel.buffer(product.a.array)
      .buffer(product.b.array)
      .buffer(product.c ? std::optional(product.c->array) : std::nullopt)
      .buffer(product.out.array)
      .value(parameters)
      .bytes(std::as_bytes(std::span(product.batch)))
      .launch(Threadgroups(threadgroups), threads);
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
  return is_aligned(factor.array, 16) && run % width == 0 && pitch % width == 0 &&
         std::ranges::all_of(product.batch,
                             [&](const BatchAxis& axis) { return axis.*stride % width == 0; });
}

/// Each result is the dot product of two runs.
bool is_dot_form(const Product& product) {
  return product.b.row_stride == 1 && product.a.column_stride == 1;
}

int vector_count(const Product& product) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(product.m)));
}

void launch_dots(const Stream& stream, const Product& product) {
  const bool chunked = is_chunked(product, product.a, product.k, product.a.row_stride) &&
                       is_chunked(product, product.b, product.k, product.b.column_stride);
  const std::int64_t width = chunked && !is_cpu(stream) ? chunk_width(product) : 1;
  const std::int64_t columns = 2;
  const std::int64_t simdgroups = is_cpu(stream) ? 1 : 4;
  launch(Builtin(stream, "matvec.metal", "dot_products",
                 {product.dtype(), vector_count(product), columns, width, is_cpu(stream) ? 1 : 4}),
         product, blocks(product.n, columns * simdgroups), simdgroups * kLanes);
}

}  // namespace

bool suits_vector_kernels(const Stream& /*stream*/, const Product& product) {
  return product.m <= kMostVectors && is_dot_form(product);
}

void launch_vector_kernel(const Stream& stream, const Product& product) {
  launch_dots(stream, product);
}

void launch_tiled_kernel(const Stream& stream, const Product& product) {
  const auto& [a, b] = std::tie(product.a, product.b);
  const bool a_transposed = a.column_stride != 1;
  const bool b_transposed = b.column_stride != 1;
  const bool chunked = !is_cpu(stream) &&
                       (a_transposed ? is_chunked(product, a, product.m, a.column_stride)
                                     : is_chunked(product, a, product.k, a.row_stride)) &&
                       (b_transposed ? is_chunked(product, b, product.k, b.column_stride)
                                     : is_chunked(product, b, product.n, b.row_stride));
  const std::int64_t side = is_cpu(stream) ? 32 : 64;
  launch(Builtin(stream, "gemm.metal", "gemm",
                 {product.dtype(), side, chunked ? chunk_width(product) : 1, a_transposed,
                  b_transposed}),
         product, {blocks(product.n, side), blocks(product.m, side)}, 4 * kLanes);
}

}  // namespace ingot::detail
