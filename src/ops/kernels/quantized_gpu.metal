// x times transposed weights, for a few rows of x on a GPU. To keep up with memory, a weight may
// cost about three instructions, so none is converted, scaled or biased by itself.
#include "quantized_blocks.h"

/// Each `1 << log2` neighbouring SIMD-groups take the same results, and divide the depth.
template <int Simdgroups>
struct Split {
  uint share() const { return simdgroup & ((1 << log2) - 1); }
  uint team(uint threadgroup_index) const {
    return (threadgroup_index * Simdgroups + simdgroup) >> log2;
  }

  /// Adds the team's values to those of its first SIMD-group, and tells whether this is that.
  template <int Count>
  bool gather(thread float* values, threadgroup float* exchange, uint lane) const {
    if (log2 == 0) return true;
    exchange += simdgroup * Count * 32 + lane;
    UNROLL for (int i = 0; i < Count; ++i) exchange[i * 32] = values[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (share() != 0) return false;
    LOOP for (uint other = 1; other >> log2 == 0; ++other) {
      UNROLL for (int i = 0; i < Count; ++i) values[i] += exchange[(other * Count + i) * 32];
    }
    return true;
  }

  uint log2;
  uint simdgroup;
};

/// Sums each of `Count` values over the SIMD-group. Lanes trade half of their values at each step,
/// and end with the total of value `lane / (32 / Count)`.
template <int Count>
float transposed_sum(thread float* values, uint lane) {
  UNROLL for (int step = 0; step < 5; ++step) {
    const int distance = 16 >> step, kept = Count >> (step + 1);
    const bool upper = lane & distance;
    if (kept == 0) values[0] += simd_shuffle_xor(values[0], distance);
    UNROLL for (int i = 0; i < kept; ++i) {
      const float low = values[i], high = values[i + kept];
      values[i] = (upper ? high : low) + simd_shuffle_xor(upper ? low : high, distance);
    }
  }
  return values[0];
}

/// A team computes `Rows` by `Columns` results, with its lanes along the depth. Scales and biases
/// are applied to the sums of whole blocks.
template <typename T, typename Scale, typename Index, int Bits, int Group, int Rows, int Columns,
          int Simdgroups>
kernel void quantized_matvec(PRODUCT_OPERANDS(T), device T* result, constant uint& split_log2,
                             uint3 tile [[threadgroup_position_in_grid]],
                             uint simdgroup [[simdgroup_index_in_threadgroup]],
                             uint lane [[thread_index_in_simdgroup]]) {
  using Decoder = Levels<Scale, Bits>;
  SEEK_PRODUCT(tile.z);
  const Decoder level(split_log2);
  const Split<Simdgroups> split{split_log2, simdgroup};
  const uint first_row = tile.x * Rows, first_column = split.team(tile.y) * Columns;
  const BlockReader<Scale, Bits, Group, Columns> reader(weights, scales, biases, layout,
                                                        first_column, 1);
  const uint blocks = layout.depth / kBlock;

  float totals[Rows * Columns] = {};
  for (uint block = split.share() * 32 + lane; block < blocks; block += 32 << split_log2) {
    const auto read = reader[block];
    float dots[Rows][Columns] = {};
    // These zeros make the scales and biases load along with the codes, and not a latency later.
    // Wider tiles need the registers more.
    UNROLL for (int c = 0; c < Columns && Columns <= 4; ++c) {
      dots[0][c] = 0 * scale_of(read.scales[c]) * bias_of(read.biases[c]);
    }
    float sums[Rows][Decoder::kTogether] = {};
    UNROLL for (int first = 0; first < kBlock; first += 8) {
      UNROLL for (int r = 0; r < Rows; ++r) {
        const long row = min(first_row + r, layout.rows - 1);
        const auto chunk = load_chunk<8>(x + row * layout.x_stride + block * kBlock + first);
        UNROLL for (int i = 0; i < 8; ++i) {
          const float value = chunk.at[i];
          sums[r][i % Decoder::kTogether] += value;
          UNROLL for (int c = 0; c < Columns; ++c) {
            dots[r][c] = fma(level(read.codes[c], first + i), value, dots[r][c]);
          }
        }
      }
    }

    UNROLL for (int r = 0; r < Rows; ++r) {
      float sum = -0.0f, excess = -0.0f;
      UNROLL for (int i = 0; i < Decoder::kTogether && !is_microscaled<Scale>; ++i) {
        sum += sums[r][i];
        excess = fma(sums[r][i], Decoder::excess(i), excess);
      }
      UNROLL for (int c = 0; c < Columns; ++c) {
        thread float& total = totals[r * Columns + c];
        if (!is_microscaled<Scale>) total = fma(sum, bias_of(read.biases[c]), total);
        total = fma(dots[r][c] - excess, scale_of(read.scales[c]), total);
      }
    }
  }

  float total = transposed_sum<Rows * Columns>(totals, lane);
  threadgroup float exchange[Simdgroups * 32];
  if (!split.template gather<1>(&total, exchange, lane)) return;
  constexpr int kCopies = 32 / (Rows * Columns);
  const uint row = first_row + lane / kCopies / Columns;
  const uint column = first_column + lane / kCopies % Columns;
  if (lane % kCopies == 0 && row < layout.rows && column < layout.columns) {
    result[(ulong(tile.z) * layout.rows + row) * layout.columns + column] =
        T(total * Decoder::kUnit);
  }
}

/// A team computes `Rows` by `Columns` results as 8 x 8 matrix products, with weights on the left.
/// The order of a sum is free, so a lane decodes its block straight into its own two elements,
/// which are codes `i` and `16 + i`, and x is read to match.
template <typename T, typename Scale, typename Index, int Bits, int Group, int Rows, int Columns,
          int Simdgroups>
kernel void quantized_tiles(PRODUCT_OPERANDS(T), device T* result, constant uint& split_log2,
                            uint3 tile [[threadgroup_position_in_grid]],
                            uint simdgroup [[simdgroup_index_in_threadgroup]],
                            uint lane [[thread_index_in_simdgroup]]) {
  using Decoder = Levels<Scale, Bits>;
  constexpr int kRowTiles = Rows / 8, kColumnTiles = Columns / 8, kSums = Rows * Columns / 32;
  SEEK_PRODUCT(tile.z);
  const Decoder level(split_log2);
  const Split<Simdgroups> split{split_log2, simdgroup};
  const uint line = TileLane(lane).line, pair = TileLane(lane).pair;
  const uint first_row = tile.x * Rows + 2 * pair;
  const uint first_column = split.team(tile.y) * Columns + line;
  const BlockReader<Scale, Bits, Group, kColumnTiles> reader(weights, scales, biases, layout,
                                                             first_column, 8);
  const uint blocks = layout.depth / kBlock;

  simdgroup_float8x8 totals[kRowTiles][kColumnTiles];
  clear_tiles(totals);
  for (uint first = split.share() * 4; first < blocks; first += 4 << split_log2) {
    const auto read = reader[min(first + pair, blocks - 1)];
    UNROLL for (int part = 0; part < 16; part += 8) {
      Chunk<uint, 4> inputs[kRowTiles][2] = {};
      UNROLL for (int r = 0; r < 2 * kRowTiles; ++r) {
        const long row = min(first_row + r / 2 * 8 + r % 2, layout.rows - 1);
        const device T* run = x + row * layout.x_stride + (first * kBlock + line * 16) + part;
        if (first + line / 2 < blocks) {
          inputs[r / 2][r % 2] = load_chunk<4>(reinterpret_cast<const device uint*>(run));
        }
      }
      UNROLL for (int i = 0; i < 8; ++i) {
        simdgroup_matrix<T, 8, 8> left[kColumnTiles], right;
        UNROLL for (int c = 0; c < kColumnTiles; ++c) {
          left[c] = tile_of(vec<T, 2>(level.weights(read.codes[c], part + i, 16 + part + i,
                                                    read.scales[c], read.biases[c])));
        }
        UNROLL for (int r = 0; r < kRowTiles; ++r) {
          right = tile_of(vec<T, 2>(as_type<vec<T, 2>>(inputs[r][0].at[i / 2])[i % 2],
                                    as_type<vec<T, 2>>(inputs[r][1].at[i / 2])[i % 2]));
          UNROLL for (int c = 0; c < kColumnTiles; ++c) {
            simdgroup_multiply_accumulate(totals[r][c], left[c], right, totals[r][c]);
          }
        }
      }
    }
  }

  float sums[kSums];
  UNROLL for (int i = 0; i < kSums; ++i) {
    sums[i] = totals[i / 2 / kColumnTiles][i / 2 % kColumnTiles].thread_elements()[i % 2];
  }
  threadgroup float exchange[Simdgroups * kSums * 32];
  if (!split.template gather<kSums>(sums, exchange, lane)) return;
  result += ulong(tile.z) * layout.rows * layout.columns;
  UNROLL for (int i = 0; i < kSums; ++i) {
    const uint row = first_row + i / 2 / kColumnTiles * 8 + i % 2;
    const uint column = first_column + i / 2 % kColumnTiles * 8;
    if (row < layout.rows && column < layout.columns) {
      result[ulong(row) * layout.columns + column] = T(sums[i]);
    }
  }
}
