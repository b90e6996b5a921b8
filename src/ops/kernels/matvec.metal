// Products with few rows, whose speed is that of reading `b` once. `Rows` is `m`.
#include "dots.h"
#include "matmul.h"

/// For when the rows of `a` and the columns of `b` are consecutive. A SIMD-group's columns lie far
/// apart, so that successive SIMD-groups on a CPU core read a few unbroken streams. A `Team` is one
/// SIMD-group, or all of a threadgroup's, which then share their columns.
template <typename T, int Rows, int Columns, int Width, int Loads, int Simdgroups, int Team>
kernel void dot_products(PRODUCT_ARGUMENTS(T), uint lane [[thread_index_in_simdgroup]],
                         uint simdgroup [[simdgroup_index_in_threadgroup]]) {
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint column = group.x * (Simdgroups / Team) + simdgroup / Team;
  const uint spacing = (p.n + Columns - 1) / Columns;
  if (column >= spacing) return;

  Dots<T, Rows, Columns, Width> dots;
  UNROLL for (uint i = 0; i < Rows; ++i) dots.rows[i] = x.a + i * p.a.row;
  UNROLL for (uint j = 0; j < Columns; ++j) {
    dots.columns[j] = x.b + min(column + j * spacing, p.n - 1) * p.b.column;
  }
  dots.template add_all<Loads, 32 * Team>(simdgroup % Team * 32 + lane, p.k);

  if constexpr (Team > 1) {
    threadgroup float parts[Team][Rows * Columns];
    UNROLL for (uint i = 0; i < Rows * Columns; ++i) {
      if (lane == 0) parts[simdgroup][i] = dots.sums[i / Columns][i % Columns];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (simdgroup != 0 || lane >= Rows * Columns) return;
    float sum = 0;
    UNROLL for (int part = 0; part < Team; ++part) sum += parts[part][lane];
    return x.finish(p, lane / Columns, column + lane % Columns * spacing, sum);
  }
  if (lane != 0) return;
  UNROLL for (uint i = 0; i < Rows; ++i) {
    UNROLL for (uint j = 0; j < Columns; ++j) x.finish(p, i, column + j * spacing, dots.sums[i][j]);
  }
}

/// A packet from each of several rows of `b`, and the elements of `a` that multiply them.
template <typename T, int Rows, int Width, int Loads>
struct StripRows {
  Packet<T, 1> left[Loads][Rows];
  Packet<T, Width> right[Loads];

  void load(const device T* a, const device T* b, constant Product& p, uint first, uint spacing) {
    *this = {};
    UNROLL for (int load = 0; load < Loads; ++load) {
      const uint k = first + load * spacing;
      if (k >= p.k) continue;
      right[load].load(b + k * p.b.row);
      UNROLL for (uint i = 0; i < Rows; ++i) left[load][i].load(a + p.a.at(i, k));
    }
  }

  void add_to(thread float (&sums)[Rows][Width]) const {
    UNROLL for (int load = 0; load < Loads; ++load) {
      UNROLL for (int i = 0; i < Rows; ++i) {
        UNROLL for (int e = 0; e < Width; ++e) {
          sums[i][e] = fma(left[load][i][0], right[load][e], sums[i][e]);
        }
      }
    }
  }
};

/// For when the rows of `b` are consecutive, on a GPU. A threadgroup takes a strip that is `Across`
/// packets wide, and deals the strip's rows out to its threads.
template <typename T, int Rows, int Width, uint Across, int Loads, uint Simdgroups>
kernel void strip_sums(PRODUCT_ARGUMENTS(T), uint t [[thread_index_in_threadgroup]],
                       uint lane [[thread_index_in_simdgroup]],
                       uint simdgroup [[simdgroup_index_in_threadgroup]]) {
  constexpr uint kStrip = Across * Width, kDown = Simdgroups * 32 / Across;
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint place = t % Across * Width;
  const device T* columns = x.b + min(group.x * kStrip + place, p.n - Width);

  // Loading for the next round keeps all of its packets in flight together.
  float sums[Rows][Width] = {};
  StripRows<T, Rows, Width, Loads> rows;
  rows.load(x.a, columns, p, t / Across, kDown);
  LOOP for (uint done = kDown * Loads; done < p.k + kDown * Loads; done += kDown * Loads) {
    rows.add_to(sums);
    rows.load(x.a, columns, p, done + t / Across, kDown);
  }

  threadgroup float parts[Simdgroups][Rows * kStrip];
  UNROLL for (int i = 0; i < Rows; ++i) {
    UNROLL for (int e = 0; e < Width; ++e) {
      float sum = sums[i][e];
      UNROLL for (ushort bit = Across; bit < 32; bit *= 2) sum += simd_shuffle_xor(sum, bit);
      if (lane < Across) parts[simdgroup][i * kStrip + place + e] = sum;
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  static_assert(Rows * kStrip <= Simdgroups * 32, "each result needs a thread");
  if (t >= Rows * kStrip) return;
  float sum = 0;
  UNROLL for (uint part = 0; part < Simdgroups; ++part) sum += parts[part][t];
  x.finish(p, t / kStrip, group.x * kStrip + t % kStrip, sum);
}

template <typename T, int Rows, int Depth>
void add_step(thread float (&sums)[Rows], const thread float (&left)[Rows][Depth],
              const device T* b, long pitch) {
  UNROLL for (int i = 0; i < Rows; ++i) {
    float sum = sums[i];
    UNROLL for (int d = 0; d < Depth; ++d) sum = fma(left[i][d], float(b[d * pitch]), sum);
    sums[i] = sum;
  }
}

/// Adds `Depth` rows of `b`, from row `k` on and `spacing` apart, to the first `width` columns.
template <int Depth, typename T, int Steps, int Rows>
void add_rows(thread float (&sums)[Steps][Rows], Matrices<T> x, constant Product& p, uint k,
              uint spacing, uint width, uint lane) {
  float left[Rows][Depth];
  UNROLL for (uint i = 0; i < Rows; ++i) {
    UNROLL for (int d = 0; d < Depth; ++d) left[i][d] = float(x.a[p.a.at(i, k + d * spacing)]);
  }
  const device T* b = x.b + k * p.b.row;
  const long pitch = spacing * p.b.row;
  uint step = 0;
  LOOP for (; step < width / 32; ++step) add_step(sums[step], left, b + step * 32 + lane, pitch);
  if (lane < width % 32) add_step(sums[step], left, b + step * 32 + lane, pitch);
}

/// The same on a CPU, with one SIMD-group. Its strip is wide, so that the prefetcher can follow
/// each row, and its sums stay in the cache.
template <typename T, int Rows, int MostSteps>
kernel void wide_strip_sums(PRODUCT_ARGUMENTS(T), uint lane [[thread_index_in_simdgroup]],
                            uint3 groups [[threadgroups_per_grid]]) {
  constexpr uint kStreams = 4;
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint steps = ((p.n + 31) / 32 + groups.x - 1) / groups.x;
  const uint first = group.x * steps * 32;
  if (first >= p.n) return;
  const uint width = min(steps * 32, p.n - first);
  x.b += first;

  float sums[MostSteps][Rows];
  LOOP for (uint step = 0; step < steps; ++step) {
    UNROLL for (int i = 0; i < Rows; ++i) sums[step][i] = 0;
  }
  // Lanes that need not meet would run half at a time, and each half would skip every other line.
  simdgroup_barrier(mem_flags::mem_none);
  const uint spacing = p.k / kStreams;
  LOOP for (uint k = 0; k < spacing; ++k) add_rows<kStreams>(sums, x, p, k, spacing, width, lane);
  LOOP for (uint k = kStreams * spacing; k < p.k; ++k) add_rows<1>(sums, x, p, k, 0, width, lane);
  LOOP for (uint i = 0; i < p.m; ++i) {
    LOOP for (uint step = 0; step < steps; ++step) {
      x.finish(p, i, first + step * 32 + lane, sums[step][i]);
    }
  }
}
