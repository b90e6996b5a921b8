// A batch of matrix products, reduced to what kernels and vendors' libraries need to know.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/stream.hpp"

namespace ingot::detail {

/// Where the first matrix of a batch lies. Only the array's buffer, offset and dtype count.
struct Matrix {
  Array array;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// As in matmul.h.
struct BatchAxis {
  std::int64_t length;
  std::int64_t a, b, c, out;  ///< Strides.
};

/// In a gathered product, what picks a factor's matrix for each of the batch.
struct Choices {
  Array indices;  ///< Along one axis.
  std::int64_t count;
  std::int64_t a, b;  ///< The strides between the matrices that are chosen from. One is 0.
};

/// `out = alpha * a * b + beta * c`, in one dtype, with no length 0. Each of `a` and `b` has a
/// stride of 1.
struct Product {
  std::int64_t m, n, k;
  Matrix a, b;
  std::optional<Matrix> c;
  Matrix out;
  float alpha, beta;
  std::vector<BatchAxis> batch;  ///< At least one axis, slowest first.
  std::optional<Choices> choices = {};

  [[nodiscard]] DType dtype() const { return out.array.dtype(); }
  [[nodiscard]] std::int64_t batches() const;
  /// Restates it as the product of the transposes, in the other order.
  void transpose();
};

/// The arguments of `addmm`, with `c` absent if it is not read.
struct ProductTerms {
  Array a, b;
  std::optional<Array> c = {};
  float alpha = 1;
  float beta = 0;
};

/// Writes into `out`, whose shape is the product's and whose dtype the terms are cast to. All have
/// rank 2 or more. `out` may be the same view as `c`, and overlaps nothing else.
void multiply_into(const Stream& stream, const Array& out, ProductTerms terms);

/// The same where `b` is `[E, K, N]`, and `indices`, which has the shape of the batch, picks from
/// it.
void multiply_gathered_into(const Stream& stream, const Array& out, const Array& a, const Array& b,
                            const Array& indices);

/// These two expect `m` to be no more than `n`.
bool outruns_vendor(const Stream& stream, const Product& product);
void launch_own_kernel(const Stream& stream, Product product);

/// Returns false, having done nothing, if no library takes the product as it lies.
bool submit_to_vendor(const Stream& stream, Product product);
bool vendor_multiplies(const Stream& stream, DType dtype);

/// Whether Ingot's own kernel multiplies two terms of this dtype in each lane at once.
bool multiplies_pairs(const Stream& stream, DType dtype);

}  // namespace ingot::detail
