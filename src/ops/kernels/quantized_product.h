// Where the operands of one product in a batch lie.
#pragma once

#include "quantized.h"

/// As `ProductLayout` in fused.cpp. Strides lead from one row to the next.
struct ProductLayout {
  long x_stride;
  long weight_stride;
  long group_stride;
  long matrices;  ///< In the batch of the weights.
  uint rows;      ///< M
  uint columns;   ///< N
  uint depth;     ///< K
  uint batch_rank;
  uint matrix_rank;
};

/// As `offsets_at` for two views. The rank is a run-time value, so batches compile nothing new.
inline long2 offsets_in(constant long* walk, uint rank, uint index) {
  long2 offsets = 0;
  LOOP for (uint axis = rank - 1; axis > 0; --axis) {
    constant long* row = walk + 3 * axis;
    offsets += long(index % uint(row[0])) * long2(row[1], row[2]);
    index /= uint(row[0]);
  }
  return offsets + long(index) * long2(walk[1], walk[2]);
}

/// The first buffers of every product kernel, whose `x` holds `X`. `batch_walk` leads to a matrix
/// of `x`, and to an index or, without `indices`, the number of a matrix of weights. From that
/// number, `matrix_walk` leads to the weights and to their scales and biases.
#define PRODUCT_OPERANDS(X)                                                                     \
  const device X *x, const device uint *weights, const device Scale *scales,                    \
      const device Scale *biases, const device Index *indices, constant ProductLayout &layout, \
      constant long *batch_walk, constant long *matrix_walk

/// Moves the operands to that product of the batch.
#define SEEK_PRODUCT(batch)                                                                  \
  {                                                                                          \
    clear_absent<3>(biases, indices);                                                        \
    const long2 first = offsets_in(batch_walk, layout.batch_rank, batch);                    \
    const uint matrix = indices ? picked_matrix(indices[first.y], layout.matrices) : first.y; \
    const long2 second = offsets_in(matrix_walk, layout.matrix_rank, matrix);                \
    x += first.x;                                                                            \
    weights += second.x;                                                                     \
    scales += second.y;                                                                      \
    biases += second.y;                                                                      \
  }
