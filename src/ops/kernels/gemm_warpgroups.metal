// A matrix product on Hopper, with the code that `matmul2d` has there. It names the layout itself,
// so that tests run the same code on a CPU. The rows of `c` and `out` are consecutive.
#include "matmul.h"

namespace products = __ingot::products;

/// A factor from some element on, as it is stored.
template <typename T>
auto stored(const device T* first, constant Strides& strides, long rows, long columns,
            bool is_transposed) {
  const __ingot::tensors::view<const device T, T, long, 2> view = {
      .data = first,
      .lengths = {is_transposed ? rows : columns, is_transposed ? columns : rows},
      .strides = {1, is_transposed ? strides.column : strides.row},
      .whole = {LONG_MAX, LONG_MAX}};
  return products::stored_matrix(view, INT_MAX, INT_MAX);
}

template <typename T, int Rows, int Columns, int Simdgroups, bool ATransposed, bool BTransposed>
kernel void gemm_by_warpgroups(PRODUCT_ARGUMENTS(T)) {
  using Layout = products::warpgroup_layout<Rows, Columns, Simdgroups>;
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint top = group.y * Rows, side = group.x * Columns;
  const uint rows = min(p.m - top, uint(Rows)), columns = min(p.n - side, uint(Columns));

  auto left = stored(x.a + p.a.at(top, 0), p.a, rows, p.k, ATransposed);
  auto right = stored(x.b + p.b.at(0, side), p.b, p.k, columns, BTransposed);
  float sums[Layout::capacity] = {};
  products::pipelined_product<Layout, 0, decltype(left), decltype(right), T, ATransposed,
                              BTransposed>::run(left, right, p.k, sums);

  const auto finish = [&](float sum, int position) {
    const auto at = Layout::index_of(position);
    x.finish(p, top + at[1], side + at[0], sum);
  };
  const bool has_fours = rows == Rows && columns == Columns && (p.c.row | p.out.row) % 4 == 0 &&
                         (ulong(x.c) | ulong(x.out)) % 8 == 0;
  if (!has_fours) return __ingot::tensors::for_each_element(sums, false, finish, finish);
  UNROLL for (thread float& sum : sums) sum *= p.alpha;
  if (p.beta != 0) {
    const auto first = Layout::index_of(0);
    const device T* terms = x.c + (top + first[1]) * p.c.row + side + first[0];
    UNROLL for (int i = 0; i < Layout::capacity; i += 2) {
      const int down = i / 8 / Layout::width * 16 + i / 4 % 2 * 8;
      const auto pair = load_chunk<2>(terms + down * p.c.row + i / 8 % Layout::width * 16 + i / 2 % 2 * 8);
      UNROLL for (int e = 0; e < 2; ++e) sums[i + e] = fma(p.beta, float(pair.at[e]), sums[i + e]);
    }
  }
  products::store_fours<Layout>(sums, x.out + top * p.out.row + side, p.out.row);
}
