// Products with few rows, whose speed is that of reading `b` once.
#include "matmul.h"

/// Adds `Loads` chunks from each lane. All are requested before the first is used.
template <bool Whole, int Width, int Loads, typename T, int Rows, int Columns>
void add_products(thread float (&sums)[Rows][Columns], const device T* thread (&a)[Rows],
                  const device T* thread (&b)[Columns], uint first, uint k) {
  Chunk<T, Width> left[Loads][Rows] = {}, right[Loads][Columns] = {};
  UNROLL for (int load = 0; load < Loads; ++load) {
    const uint at = first + load * 32 * Width;
    if (Whole || at < k) {
      UNROLL for (int j = 0; j < Columns; ++j) right[load][j] = load_chunk<Width>(b[j] + at);
      UNROLL for (int i = 0; i < Rows; ++i) left[load][i] = load_chunk<Width>(a[i] + at);
    }
  }
  UNROLL for (int load = 0; load < Loads; ++load) {
    UNROLL for (int e = 0; e < Width; ++e) {
      UNROLL for (int i = 0; i < Rows; ++i) {
        UNROLL for (int j = 0; j < Columns; ++j) {
          sums[i][j] = fma(float(left[load][i].at[e]), float(right[load][j].at[e]), sums[i][j]);
        }
      }
    }
  }
}

/// For when the rows of `a` and the columns of `b` are consecutive. A SIMD-group takes `Columns`.
template <typename T, int Rows, int Columns, int Width, int Loads>
kernel void dot_products(PRODUCT_ARGUMENTS(T), uint lane [[thread_index_in_simdgroup]],
                         uint simdgroup [[simdgroup_index_in_threadgroup]],
                         uint simdgroups [[simdgroups_per_threadgroup]]) {
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, group.z);
  const uint column = (group.x * simdgroups + simdgroup) * Columns;
  const device T* rows[Rows];
  const device T* columns[Columns];
  UNROLL for (uint i = 0; i < Rows; ++i) rows[i] = x.a + min(i, p.m - 1) * p.a.row;
  UNROLL for (uint j = 0; j < Columns; ++j) {
    columns[j] = x.b + min(column + j, p.n - 1) * p.b.column;
  }

  constexpr uint kStep = 32 * Width * Loads;
  float sums[Rows][Columns] = {};
  uint done = 0;
  for (; done + kStep <= p.k; done += kStep) {
    add_products<true, Width, Loads>(sums, rows, columns, done + lane * Width, p.k);
  }
  if (done < p.k) add_products<false, Width, Loads>(sums, rows, columns, done + lane * Width, p.k);

  float mine = 0;
  UNROLL for (uint i = 0; i < Rows * Columns; ++i) {
    const float sum = simd_sum(sums[i / Columns][i % Columns]);
    if (lane == i) mine = sum;
  }
  if (lane < Rows * Columns) x.finish(p, lane / Columns, column + lane % Columns, mine);
}
