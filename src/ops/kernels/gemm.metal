// A matrix product of any size. A threadgroup computes a square block, and each of its four
// SIMD-groups keeps a quarter of that in registers.
#include "matmul.h"

constant constexpr uint kThreads = 128;

/// Which chunk of a block a thread copies, if its rows have `Across` chunks and one of padding.
/// NVIDIA's hardware serves eight lanes at once, and this gives them banks of their own.
template <uint Across>
uint chunk_of(uint t) {
  t = (t & ~14) | (t >> 2 & 2) | (t << 1 & 12);
  constexpr uint kRows = Across < 8 ? 8 / Across : 1;
  const uint row = t / Across, spread = row % kRows * (8 / kRows) + row % 8 / kRows;
  return (row / 8 * 8 + spread) * Across + t % Across;
}

/// Carries a `Rows` x `Columns` piece of a factor to threadgroup memory through registers, so that
/// the next piece can be on its way while this one is multiplied. It keeps the factor's order.
template <typename T, uint Rows, uint Columns, int Width, bool Transposed>
struct Stage {
  static constant constexpr uint kRun = Transposed ? Rows : Columns;
  static constant constexpr uint kRuns = Transposed ? Columns : Rows;
  static constant constexpr uint kPitch = kRun + 16 / sizeof(T);  // Padded against bank conflicts.
  static constant constexpr uint kElements = kRuns * kPitch;
  static constant constexpr uint kRunsAtOnce = kThreads * Width / kRun;
  static constant constexpr uint kCopies = kRuns / kRunsAtOnce;
  using Bits = conditional_t<Width == 1, T, uint4>;
  Bits chunks[kCopies];

  /// Only a kernel on tensor cores has its lanes in that order.
  static uint slot(uint t) { return Width == 8 ? chunk_of<kRun / Width>(t) : t; }

  /// What lies beyond the factor's remaining `rows` and `columns` becomes zero.
  void fetch(const device T* corner, constant Strides& strides, uint rows, uint columns, uint t) {
    t = slot(t);
    const long pitch = Transposed ? strides.column : strides.row;
    const uint run = t * Width / kRun, place = t * Width % kRun;
    const uint runs = place < (Transposed ? rows : columns) ? (Transposed ? columns : rows) : 0;
    corner += run * pitch + place;
    UNROLL for (uint i = 0; i < kCopies; ++i) {
      chunks[i] = Bits(0);
      if (run + i * kRunsAtOnce < runs) {
        chunks[i] = *reinterpret_cast<const device Bits*>(corner + i * kRunsAtOnce * pitch);
      }
    }
  }

  void publish(threadgroup T* piece, uint t) const {
    t = slot(t);
    piece += t * Width / kRun * kPitch + t * Width % kRun;
    UNROLL for (uint i = 0; i < kCopies; ++i) {
      *reinterpret_cast<threadgroup Bits*>(piece + i * kRunsAtOnce * kPitch) = chunks[i];
    }
  }

  static simdgroup_matrix<T, 8, 8> tile(const threadgroup T* piece, uint row, uint column) {
    simdgroup_matrix<T, 8, 8> result;
    const uint first = Transposed ? column * kPitch + row : row * kPitch + column;
    simdgroup_load(result, piece + first, kPitch, ulong2(0), Transposed);
    return result;
  }
};

template <typename T, uint Side, int Width, bool ATransposed, bool BTransposed>
kernel void gemm(PRODUCT_ARGUMENTS(T), uint t [[thread_index_in_threadgroup]],
                 uint lane [[thread_index_in_simdgroup]],
                 uint simdgroup [[simdgroup_index_in_threadgroup]]) {
  constexpr uint kDepth = 64 / sizeof(T);
  constexpr uint kTiles = Side / 16;
  using Left = Stage<T, Side, kDepth, Width, ATransposed>;
  using Right = Stage<T, kDepth, Side, Width, BTransposed>;
  alignas(16) threadgroup T a_piece[Left::kElements];
  alignas(16) threadgroup T b_piece[Right::kElements];

  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint top = group.y * Side, side = group.x * Side;
  const uint row = simdgroup / 2 * 8 * kTiles, column = simdgroup % 2 * 8 * kTiles;

  Left next_a;
  Right next_b;
  next_a.fetch(x.a + p.a.at(top, 0), p.a, p.m - top, p.k, t);
  next_b.fetch(x.b + p.b.at(0, side), p.b, p.k, p.n - side, t);
  simdgroup_float8x8 sums[kTiles][kTiles];
  clear_tiles(sums);
  for (uint done = kDepth; done < p.k + kDepth; done += kDepth) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    next_a.publish(a_piece, t);
    next_b.publish(b_piece, t);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (done < p.k) {
      next_a.fetch(x.a + p.a.at(top, done), p.a, p.m - top, p.k - done, t);
      next_b.fetch(x.b + p.b.at(done, side), p.b, p.k - done, p.n - side, t);
    }
    UNROLL for (uint k = 0; k < kDepth; k += 8) {
      simdgroup_matrix<T, 8, 8> left[kTiles], right[kTiles];
      UNROLL for (uint i = 0; i < kTiles; ++i) {
        left[i] = Left::tile(a_piece, row + 8 * i, k);
        right[i] = Right::tile(b_piece, k, column + 8 * i);
      }
      UNROLL for (uint i = 0; i < kTiles; ++i) {
        UNROLL for (uint j = 0; j < kTiles; ++j) {
          simdgroup_multiply_accumulate(sums[i][j], left[i], right[j], sums[i][j]);
        }
      }
    }
  }

  // A lane holds two neighbours of each tile.
  const uint my_row = top + row + lane / 16 * 4 + lane / 2 % 4;
  const uint my_column = side + column + (lane & 8) / 2 + lane % 2 * 2;
  UNROLL for (uint i = 0; i < kTiles; ++i) {
    UNROLL for (uint j = 0; j < kTiles; ++j) {
      UNROLL for (uint e = 0; e < 2; ++e) {
        x.finish(p, my_row + 8 * i, my_column + 8 * j + e, sums[i][j].thread_elements()[e]);
      }
    }
  }
}
