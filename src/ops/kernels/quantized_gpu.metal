// x times transposed weights, for a few rows of x on a GPU.
#include "quantized_dots.h"

/// A team computes `Rows` by `Columns` results, with its lanes along the depth.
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
                                                        [&](uint i) { return first_column + i; });
  const uint blocks = layout.depth / kBlock;

  float totals[Rows * Columns] = {};
  for (uint block = split.share() * 32 + lane; block < blocks; block += 32 << split_log2) {
    add_block<Rows>(totals, level, reader[block], [&](uint r) {
      return x + min(first_row + r, layout.rows - 1) * layout.x_stride + block * kBlock;
    });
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
  const BlockReader<Scale, Bits, Group, kColumnTiles> reader(
      weights, scales, biases, layout, [&](uint i) { return first_column + 8 * i; });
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
