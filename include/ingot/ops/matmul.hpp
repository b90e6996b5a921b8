// Matrix products, in the promoted dtype of the operands, which must be a float. Sums are kept in
// `float32` and rounded once. Results are new and contiguous.
#pragma once

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/ops/gather_indices.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// `[..., M, K]` times `[..., K, N]` gives `[..., M, N]`, and the leading axes broadcast. As in
/// NumPy, a vector counts as one row of `a` or one column of `b`, and the result lacks that axis.
INGOT_API Array matmul(const Stream& stream, const Array& a, const Array& b);

/// `alpha * matmul(a, b) + beta * c`, where `c` broadcasts to the product's shape. If `beta` is 0,
/// `c` is not read.
INGOT_API Array addmm(const Stream& stream, const Array& c, const Array& a, const Array& b,
                      float alpha = 1, float beta = 1);

/// `matmul` of the matrices that the indices pick. Both factors have at least two axes. Those of
/// `b` are read where they lie, as suits the experts of a mixture.
INGOT_API Array gather_mm(const Stream& stream, const Array& a, const Array& b,
                          const GatherIndices& indices);

}  // namespace ingot
