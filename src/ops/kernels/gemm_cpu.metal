// A matrix product of any size, for a CPU. A threadgroup is one SIMD-group, and computes a block
// from pieces of the factors that it has widened to float and packed for the cache.
//
// A private array is interleaved by lane, so a column of `b` for each lane is a packed panel.
#include "matmul.h"

constant constexpr uint kDepth = 128;  // A panel this deep takes half of a small first-level cache.
constant constexpr uint kBand = 48;    // The rows of `a` that are packed at once.
constant constexpr uint kRun = 8;      // The steps taken at once. Pieces are padded with zeros.

template <typename T>
struct Run {
  T at[kRun];
};

template <bool Transposed, typename T>
void pack_panel(thread float (&panel)[kDepth], const device T* b, constant Product& p, uint column,
                uint depth) {
  if constexpr (Transposed) {
    b += min(column, p.n - 1) * p.b.column;
    uint k = 0;
    LOOP for (; k + kRun <= depth; k += kRun) {
      const Run<T> run = *reinterpret_cast<const device Run<T>*>(b + k);
      UNROLL for (uint i = 0; i < kRun; ++i) panel[k + i] = float(run.at[i]);
    }
    LOOP for (; k < depth; ++k) panel[k] = float(b[k]);
  } else {
    LOOP for (uint k = 0; k < depth; ++k) {
      panel[k] = column < p.n ? float((b + k * p.b.row)[column]) : 0;
    }
  }
  LOOP for (uint k = depth; k % kRun != 0; ++k) panel[k] = 0;
}

/// `Rows` is how many vectors of sums fit in registers.
template <typename T, uint Rows, uint MostRows, uint MostPanels, bool BTransposed>
kernel void gemm_cpu(PRODUCT_ARGUMENTS(T), uint lane [[thread_index_in_simdgroup]],
                     uint3 groups [[threadgroups_per_grid]]) {
  static_assert(kBand % Rows == 0 && MostRows % Rows == 0, "rows are taken in whole groups");
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const uint height = (p.m + groups.y - 1) / groups.y;
  const uint width = ((p.n + 31) / 32 + groups.x - 1) / groups.x * 32;
  const uint top = group.y * height, side = group.x * width;
  if (top >= p.m || side >= p.n) return;
  const uint rows = min(height, p.m - top), panels = (min(width, p.n - side) + 31) / 32;
  const uint padded_rows = (rows + Rows - 1) / Rows * Rows;

  threadgroup float left[kBand][kDepth];
  float right[MostPanels][kDepth];
  float sums[MostPanels][MostRows];
  LOOP for (uint j = 0; j < panels; ++j) {
    LOOP for (uint i = 0; i < padded_rows; ++i) sums[j][i] = 0;
  }

  LOOP for (uint done = 0; done < p.k; done += kDepth) {
    const uint depth = min(kDepth, p.k - done);
    LOOP for (uint j = 0; j < panels; ++j) {
      pack_panel<BTransposed>(right[j], x.b + done * p.b.row, p, side + j * 32 + lane, depth);
    }
    LOOP for (uint band = 0; band < rows; band += kBand) {
      const uint band_rows = min(kBand, padded_rows - band);
      simdgroup_barrier(mem_flags::mem_threadgroup);
      LOOP for (uint i = 0; i < band_rows; ++i) {
        const device T* row = x.a + p.a.at(top + min(band + i, rows - 1), done);
        LOOP for (uint first = 0; first < depth; first += 32) {
          const uint k = first + lane;
          float value = 0;
          if (k < depth) value = float(p.a.column == 1 ? row[k] : row[k * p.a.column]);
          left[i][k] = value;
        }
      }
      simdgroup_barrier(mem_flags::mem_threadgroup);

      LOOP for (uint j = 0; j < panels; ++j) {
        LOOP for (uint first = 0; first < band_rows; first += Rows) {
          float held[Rows];
          UNROLL for (uint i = 0; i < Rows; ++i) held[i] = sums[j][band + first + i];
          LOOP for (size_t run = 0; run < depth; run += kRun) {
            UNROLL for (size_t k = 0; k < kRun; ++k) {
              UNROLL for (uint i = 0; i < Rows; ++i) {
                held[i] = fma((left + first)[i][run + k], right[j][run + k], held[i]);
              }
            }
          }
          UNROLL for (uint i = 0; i < Rows; ++i) sums[j][band + first + i] = held[i];
        }
      }
    }
  }

  LOOP for (uint i = 0; i < rows; ++i) {
    LOOP for (uint j = 0; j < panels; ++j) x.finish(p, top + i, side + j * 32 + lane, sums[j][i]);
  }
}
