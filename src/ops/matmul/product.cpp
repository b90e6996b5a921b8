#include "ops/matmul/product.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "ingot/ops/elementwise.hpp"
#include "ingot/ops/views.hpp"
#include "ops/builtin.hpp"
#include "ops/checks.hpp"
#include "ops/elementwise/expression.hpp"
#include "ops/walk.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

using Lengths = std::vector<std::int64_t>;

constexpr std::int64_t kLongestSide = std::numeric_limits<std::int32_t>::max();

std::int64_t rows_of(const Array& x) { return x.shape()[x.rank() - 2]; }
std::int64_t columns_of(const Array& x) { return x.shape()[x.rank() - 1]; }

/// A row or column of one element has any stride, and is given the one that packs it.
Matrix matrix_of(const Array& x) {
  Matrix matrix{x, x.strides()[x.rank() - 2], x.strides()[x.rank() - 1]};
  if (columns_of(x) == 1) matrix.column_stride = matrix.row_stride == 1 ? rows_of(x) : 1;
  if (rows_of(x) == 1) matrix.row_stride = matrix.column_stride == 1 ? columns_of(x) : 1;
  return matrix;
}

/// A packed copy that still shares the matrices that `x` repeats.
Array packed(const Stream& stream, const Array& x, DType dtype) {
  Lengths lengths(x.shape().lengths().begin(), x.shape().lengths().end());
  for (std::size_t axis = 0; axis + 2 < x.rank(); ++axis) {
    if (x.strides()[axis] == 0) lengths[axis] = 1;
  }
  const Array distinct =
      Array::strided(x.buffer(), x.dtype(), std::move(lengths), x.strides(), x.byte_offset());
  return broadcast("matmul", copy_as(stream, distinct, dtype), x.shape());
}

Matrix factor_of(const Stream& stream, const Array& x, DType dtype) {
  Matrix matrix = matrix_of(x);
  if (x.dtype() == dtype && (matrix.row_stride == 1 || matrix.column_stride == 1)) return matrix;
  return matrix_of(packed(stream, x, dtype));
}

Lengths batch_strides(const Array& x, std::size_t batch_rank) {
  Lengths strides(batch_rank);
  for (std::size_t axis = 0; axis + 2 < x.rank(); ++axis) {
    if (x.shape()[axis] != 1) strides[batch_rank + 2 - x.rank() + axis] = x.strides()[axis];
  }
  return strides;
}

std::vector<BatchAxis> batch_axes(const Product& product) {
  const Array& out = product.out.array;
  const std::size_t rank = out.rank() - 2;
  if (rank == 0) return {{1, 0, 0, 0, 0}};
  const Walk walk(
      out.shape().lengths().first(rank),
      {batch_strides(product.a.array, rank), batch_strides(product.b.array, rank),
       product.c ? batch_strides(product.c->array, rank) : Lengths(rank), out.strides()});
  if (walk.length(0) == 1) return {{1, 0, 0, 0, 0}};
  std::vector<BatchAxis> axes;
  axes.reserve(walk.rank());
  for (std::size_t i = 0; i < walk.rank(); ++i) {
    axes.push_back({walk.length(i), walk.stride(i, 0), walk.stride(i, 1), walk.stride(i, 2),
                    walk.stride(i, 3)});
  }
  return axes;
}

/// Matrices that share their right factor and follow one another are one taller matrix.
void merge_batch_into_rows(Product& product) {
  const BatchAxis axis = product.batch.back();
  const auto continues = [&](const Matrix& matrix, std::int64_t stride) {
    return product.m == 1 || stride == product.m * matrix.row_stride;
  };
  if (axis.length == 1 || axis.b != 0 || product.a.column_stride != 1 ||
      axis.length * product.m > kLongestSide || !continues(product.a, axis.a) ||
      !continues(product.out, axis.out) || (product.c && !continues(*product.c, axis.c))) {
    return;
  }
  product.a.row_stride = axis.a / product.m;
  product.out.row_stride = axis.out / product.m;
  if (product.c) product.c->row_stride = axis.c / product.m;
  product.m *= axis.length;
  product.batch.pop_back();
  if (product.batch.empty()) product.batch.push_back({1, 0, 0, 0, 0});
}

Product describe(const Stream& stream, const Array& out, const ProductTerms& terms) {
  const DType dtype = out.dtype();
  Product product{.m = rows_of(out),
                  .n = columns_of(out),
                  .k = columns_of(terms.a),
                  .a = factor_of(stream, terms.a, dtype),
                  .b = factor_of(stream, terms.b, dtype),
                  .c = {},
                  .out = matrix_of(out),
                  .alpha = terms.alpha,
                  .beta = terms.c ? terms.beta : 0,
                  .batch = {}};
  if (const auto& c = terms.c) {
    product.c = matrix_of(c->dtype() == dtype ? *c : packed(stream, *c, dtype));
  }
  product.batch = batch_axes(product);
  return product;
}

void multiply(const Stream& stream, const Array& out, ProductTerms terms) {
  // A library reads the term in the result's order, or not at all.
  if (terms.c && rows_of(out) > 1 && columns_of(out) > 1 &&
      terms.c->strides().back() != out.strides().back()) {
    store(stream, "matmul", out, *terms.c);
    terms.c = out;
  }
  Product product = describe(stream, out, terms);
  merge_batch_into_rows(product);
  if (product.n < product.m) product.transpose();
  if (outruns_vendor(stream, product) || !submit_to_vendor(stream, product)) {
    launch_own_kernel(stream, std::move(product));
  }
}

/// Whether a library that has only float32 would repay the copies.
bool is_worth_widening(const Stream& stream, const Array& out, const ProductTerms& terms) {
  constexpr std::int64_t kLeastSide = 256;
  return std::min({rows_of(out), columns_of(out), columns_of(terms.a)}) >= kLeastSide &&
         !strengths_of(stream).narrow_products && out.dtype() != DType::float32 &&
         !multiplies_pairs(stream, out.dtype()) && vendor_multiplies(stream, DType::float32);
}

void check_sides(const Array& out, const Array& a) {
  if (const auto side = std::max({rows_of(out), columns_of(out), columns_of(a)});
      side > kLongestSide) {
    fail(ErrorKind::integer_overflow, "matmul: a matrix's side may be {} long, not {}",
         kLongestSide, side);
  }
}

}  // namespace

std::int64_t Product::batches() const {
  std::int64_t count = 1;
  for (const BatchAxis& axis : batch) count *= axis.length;
  return count;
}

void Product::transpose() {
  std::swap(m, n);
  std::swap(a, b);
  for (BatchAxis& axis : batch) std::swap(axis.a, axis.b);
  if (choices) std::swap(choices->a, choices->b);
  for (Matrix* matrix : {&a, &b, &out}) std::swap(matrix->row_stride, matrix->column_stride);
  if (c) std::swap(c->row_stride, c->column_stride);
}

void multiply_into(const Stream& stream, const Array& out, ProductTerms terms) {
  if (out.empty()) return;
  if (columns_of(terms.a) == 0) {
    if (!terms.c) return store(stream, "matmul", out, Scalar(0));
    return store(stream, "matmul", out,
                 multiply_scalar(stream, astype(stream, *terms.c, DType::float32), terms.beta));
  }
  check_sides(out, terms.a);

  if (is_worth_widening(stream, out, terms)) {
    const Array wide = empty(stream, out.shape(), DType::float32);
    multiply(stream, wide, std::move(terms));
    return store(stream, "matmul", out, wide);
  }
  multiply(stream, out, std::move(terms));
}

void multiply_gathered_into(const Stream& stream, const Array& out, const Array& a, const Array& b,
                            const Array& indices) {
  if (out.empty()) return;
  if (columns_of(a) == 0) return store(stream, "gather_mm", out, Scalar(0));
  check_sides(out, a);
  const Matrix choices = factor_of(stream, b, out.dtype());
  const Array& all = choices.array;
  const Array first = Array::strided(all.buffer(), all.dtype(), {rows_of(b), columns_of(b)},
                                     all.strides().last(2), all.byte_offset());
  Product product = describe(stream, out, {a, first});
  // The kernel is bound to all the matrices.
  product.b = choices;
  product.choices = {reshape(stream, indices, {indices.size()}), b.shape()[0], 0, all.strides()[0]};
  if (product.n < product.m) product.transpose();
  launch_own_kernel(stream, std::move(product));
}

}  // namespace ingot::detail
