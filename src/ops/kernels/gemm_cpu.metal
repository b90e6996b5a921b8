// A matrix product of any size, for a CPU. A threadgroup is one SIMD-group, and computes a block
// from pieces of the factors that it has packed for the cache, as *words*: floats, or pairs of bfloats.
//
// A private array is interleaved by lane, so a column of `b` for each lane is a packed panel.
#include "matmul.h"
#include "pair_products.h"

constant constexpr uint kDepth = 128;  // A panel this deep takes half of a small first-level cache.
constant constexpr uint kBand = 48;    // The rows of `a` that are packed at once.
constant constexpr uint kRun = 8;      // The steps taken at once. Pieces are padded with zeros.

template <typename T, uint Terms>
struct Words {
  using Word = float;

  /// `term(i)` gives the word's terms.
  template <typename Term>
  static Word pack(Term term) { return float(term(0)); }
  static float add_products(float sum, Word a, Word b) { return fma(a, b, sum); }
};

template <>
struct Words<bfloat, 2> {
  using Word = uint;

  template <typename Term>
  static Word pack(Term term) { return as_type<ushort>(term(0)) | uint(as_type<ushort>(term(1))) << 16; }

  static float add_products(float sum, Word a, Word b) { return add_pair_products(sum, a, b); }
};

template <typename T, uint Count>
struct Run {
  T at[Count];
};

/// `depth` counts terms.
template <bool Transposed, uint Terms, uint Padding = kRun, typename T, typename Word>
void pack_panel(thread Word (&panel)[kDepth], const device T* b, constant Product& p, uint column,
                uint depth) {
  using Packing = Words<T, Terms>;
  uint k = 0;
  if constexpr (Transposed) {
    b += min(column, p.n - 1) * p.b.column;
    LOOP for (; k + kRun <= depth / Terms; k += kRun) {
      const auto run = *reinterpret_cast<const device Run<T, kRun * Terms>*>(b + k * Terms);
      UNROLL for (uint i = 0; i < kRun; ++i) {
        panel[k + i] = Packing::pack([&](uint term) { return run.at[i * Terms + term]; });
      }
    }
  }
  LOOP for (; k * Terms < depth || k % Padding != 0; ++k) {
    panel[k] = Packing::pack([&](uint term) {
      term += k * Terms;
      if (term >= depth) return T(0);
      return Transposed ? b[term] : column < p.n ? (b + term * p.b.row)[column] : T(0);
    });
  }
}

template <uint Terms, typename T, typename Word>
void pack_row(threadgroup Word (&words)[kDepth], const device T* row, long step, uint depth, uint lane) {
  using Packing = Words<T, Terms>;
  size_t first = 0;
  LOOP for (; step == 1 && first + 32 <= depth / Terms; first += 32) {
    const auto run = reinterpret_cast<const device Run<T, Terms>*>(row)[first + lane];
    words[first + lane] = Packing::pack([&](uint term) { return run.at[term]; });
  }
  LOOP for (; first * Terms < depth; first += 32) {
    words[first + lane] = Packing::pack([&](uint term) {
      term += (first + lane) * Terms;
      return term >= depth ? T(0) : step == 1 ? row[term] : row[term * step];
    });
  }
}

/// A threadgroup's share of the result. Its height is a multiple of `granule`, but at the edge.
struct Block {
  Block(constant Product& p, uint3 group, uint3 groups, uint granule) {
    const uint height = ((p.m + granule - 1) / granule + groups.y - 1) / groups.y * granule;
    const uint width = ((p.n + 31) / 32 + groups.x - 1) / groups.x * 32;
    top = group.y * height;
    side = group.x * width;
    rows = min(height, p.m - top);
    panels = (min(width, p.n - side) + 31) / 32;
  }

  uint top, side, rows, panels;
};

/// `Rows` is how many vectors of sums fit in registers.
template <typename T, uint Rows, uint MostRows, uint MostPanels, bool BTransposed, uint Terms>
kernel void gemm_cpu(PRODUCT_ARGUMENTS(T), uint lane [[thread_index_in_simdgroup]],
                     uint3 groups [[threadgroups_per_grid]]) {
  static_assert(kBand % Rows == 0 && MostRows % Rows == 0, "rows are taken in whole groups");
  Matrices<T> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const Block block(p, group, groups, 1);
  const uint top = block.top, side = block.side, rows = block.rows, panels = block.panels;
  if (top >= p.m || side >= p.n) return;
  const uint padded_rows = (rows + Rows - 1) / Rows * Rows;

  using Packing = Words<T, Terms>;
  threadgroup typename Packing::Word left[kBand][kDepth];
  typename Packing::Word right[MostPanels][kDepth];
  float sums[MostPanels][MostRows];
  LOOP for (uint j = 0; j < panels; ++j) {
    LOOP for (uint i = 0; i < padded_rows; ++i) sums[j][i] = 0;
  }

  LOOP for (uint done = 0; done < p.k; done += kDepth * Terms) {
    const uint depth = min(kDepth * Terms, p.k - done);
    LOOP for (uint j = 0; j < panels; ++j) {
      pack_panel<BTransposed, Terms>(right[j], x.b + done * p.b.row, p, side + j * 32 + lane, depth);
    }
    LOOP for (uint band = 0; band < rows; band += kBand) {
      const uint band_rows = min(kBand, padded_rows - band);
      simdgroup_barrier(mem_flags::mem_threadgroup);
      LOOP for (uint i = 0; i < band_rows; ++i) {
        const device T* row = x.a + p.a.at(top + min(band + i, rows - 1), done);
        pack_row<Terms>(left[i], row, p.a.column, depth, lane);
      }
      simdgroup_barrier(mem_flags::mem_threadgroup);

      LOOP for (uint j = 0; j < panels; ++j) {
        LOOP for (uint first = 0; first < band_rows; first += Rows) {
          float held[Rows];
          UNROLL for (uint i = 0; i < Rows; ++i) held[i] = sums[j][band + first + i];
          LOOP for (size_t run = 0; run * Terms < depth; run += kRun) {
            UNROLL for (size_t k = 0; k < kRun; ++k) {
              UNROLL for (uint i = 0; i < Rows; ++i) {
                held[i] = Packing::add_products(held[i], (left + first)[i][run + k], right[j][run + k]);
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

/// The same for bfloats on a matrix unit, which is so fast that the factors' way from memory counts
/// as much. So each product also asks for some of what is packed next.
template <uint MostRows, uint MostPanels, bool BTransposed>
kernel void gemm_matrix_unit(PRODUCT_ARGUMENTS(bfloat), uint lane [[thread_index_in_simdgroup]],
                             uint3 groups [[threadgroups_per_grid]]) {
  using Packing = Words<bfloat, 2>;
  constexpr uint kSide = MatrixUnit::kSide, kPiece = 2 * kDepth, kLine = 32;
  Matrices<bfloat> x{a, b, c, out};
  x.select(p, batch, indices, group.z);
  const Block block(p, group, groups, kSide);
  if (block.top >= p.m || block.side >= p.n) return;
  const uint bands = (block.rows + kSide - 1) / kSide, panels = block.panels;
  const auto row_at = [&](uint row, uint term) {
    return x.a + p.a.at(block.top + min(row, block.rows - 1), term);
  };

  uint left[kDepth / kSide][kSide], right[MostPanels][kDepth];
  float sums[MostRows / kSide][MostPanels][kSide], zeros[kSide] = {};
  MatrixUnit unit;
  unit.start();
  // One barrier makes the compiler keep the SIMD-group together.
  simdgroup_barrier(mem_flags::mem_none);
  uint done = 0;
  do {
    const uint depth = min(kPiece, p.k - done), runs = (depth + 2 * kSide - 1) / (2 * kSide);
    const device bfloat* piece = x.b + done * p.b.row;
    const uint whole = !BTransposed && depth == kPiece ? min(panels, (p.n - block.side) / 32) : 0;
    // Along the rows, memory is read in its own order.
    LOOP for (size_t k = 0; k < kDepth && whole != 0; ++k) {
      LOOP for (size_t j = 0; j < whole; ++j) {
        right[j][k] = Packing::pack(
            [&](uint term) { return (piece + (2 * k + term) * p.b.row + block.side + j * 32)[lane]; });
      }
    }
    LOOP for (uint j = whole; j < panels; ++j) {
      pack_panel<BTransposed, 2, kSide>(right[j], piece, p, block.side + j * 32 + lane, depth);
    }

    uint requested = done + kPiece < p.k ? 0 : panels * kPiece / 32;
    LOOP for (uint band = 0; band < bands; ++band) {
      LOOP for (uint i = 0; i < kSide; ++i) {
        const device bfloat* row = row_at(band * kSide + i, done);
        size_t run = 0;
        LOOP for (; p.a.column == 1 && run < depth / (2 * kSide); ++run) {
          const auto pair = reinterpret_cast<const device Run<bfloat, 2>*>(row)[run * kSide + lane];
          left[run][i] = Packing::pack([&](uint term) { return pair.at[term]; });
        }
        LOOP for (; run < runs; ++run) {
          left[run][i] = Packing::pack([&](uint term) {
            term += 2 * (run * kSide + lane);
            return term >= depth ? bfloat(0) : p.a.column == 1 ? row[term] : row[term * p.a.column];
          });
        }
      }
      const bool is_last = band + 1 == bands;
      const device bfloat* next = row_at(is_last ? lane : (band + 1) * kSide + lane, is_last ? done + kPiece : done);
      LOOP for (uint j = 0; j < panels; ++j) {
        unit.load(done == 0 ? zeros : sums[band][j]);
        LOOP for (uint run = 0; run < runs; ++run) {
          unit.add_product(left[run], right[j] + run * kSide);
          if (const uint line = j * runs + run; line < kPiece / kLine) __builtin_prefetch(next + line * kLine, 0, 2);
          if (requested >= panels * kPiece / 32) continue;
          const uint column = block.side + requested / (kPiece / 32) * 32 + (BTransposed ? lane : 0);
          const uint term = kPiece + requested++ % (kPiece / 32) * 32 + (BTransposed ? 0 : lane);
          __builtin_prefetch(piece + p.b.at(term, column), 0, 2);
        }
        unit.store(sums[band][j]);
      }
    }
  } while ((done += kPiece) < p.k);
  unit.end();

  LOOP for (uint i = 0; i < block.rows; ++i) {
    LOOP for (uint j = 0; j < panels; ++j) {
      x.finish(p, block.top + i, block.side + j * 32 + lane, sums[i / kSide][j][i % kSide]);
    }
  }
}
