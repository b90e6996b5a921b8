#pragma once

#include <cstdint>

#include "ingot/dtype.hpp"

namespace ingot::backend {

/// `out = alpha * a * b + beta * c` for a batch of matrices, as a BLAS takes it. Its routine's
/// addresses are those of `a`, `b`, `c` and `out`. `c` may be `out`, and is not read if `beta` is
/// 0.
struct MatmulProblem {
  struct Layout {
    bool transposed = false;  ///< Columns are consecutive, and not rows. Only `a` and `b` may be.
    /// Elements from one row, or column, to the next: at least its length, or 0 in `c`.
    std::int64_t pitch = 0;
    std::int64_t batch_stride = 0;  ///< Not negative.
    std::uint32_t alignment = 0;    ///< Of the address, in bytes.

    friend bool operator==(const Layout&, const Layout&) = default;
  };

  DType dtype;
  std::int64_t m, n, k, batches;  ///< These and the pitches fit 31 bits.
  Layout a, b, c, out;
  float alpha, beta;

  friend bool operator==(const MatmulProblem&, const MatmulProblem&) = default;
};

}  // namespace ingot::backend
