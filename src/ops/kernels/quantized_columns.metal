// x times weights with a thread for each few columns of the result. That suits weights packed along
// those columns, and it takes any group size.
#include "quantized_product.h"

/// Sums `span` of the depth into one slice of `partial`, which is [batch, rows, slices, columns].
template <typename T, typename Scale, typename Index, int Bits, int Group, int Width,
          bool Transposed>
kernel void quantized_columns(PRODUCT_OPERANDS(T), device float* partial, constant uint& span,
                              constant uint& slices, uint3 position [[thread_position_in_grid]]) {
  static_assert(!Transposed || Width == 1);
  const uint run = position.x, row = position.y / slices, first = position.y % slices * span;
  if (run >= layout.columns / Width) return;
  SEEK_PRODUCT(position.z);
  x += row * layout.x_stride;
  Chunk<float, Width> sums = {};
  for (uint k = first; k < min(first + span, layout.depth); ++k) {
    const long line = Transposed ? run : k, groups = line * layout.group_stride;
    const auto values =
        decode_run<Bits, Group, Width>(weights + line * layout.weight_stride, scales + groups,
                                       biases + groups, Transposed ? k : run);
    UNROLL for (int i = 0; i < Width; ++i) sums.at[i] = fma(float(x[k]), values.at[i], sums.at[i]);
  }
  const ulong slice = ulong(position.z) * layout.rows * slices + position.y;
  store_chunk(partial + slice * layout.columns + run * Width, sums);
}

template <typename T>
kernel void add_slices(const device float* partial, device T* result, constant uint& columns,
                       constant uint& slices, uint2 position [[thread_position_in_grid]]) {
  if (position.x >= columns) return;
  const ulong row = position.y;
  float sum = 0;
  for (uint slice = 0; slice < slices; ++slice) {
    sum += partial[(row * slices + slice) * columns + position.x];
  }
  result[row * columns + position.x] = T(sum);
}
