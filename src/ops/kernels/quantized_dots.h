// Dot products with quantized weights on a GPU. To keep up with memory, a weight may cost about
// three instructions, so none is converted, scaled or biased by itself.
#pragma once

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

/// Adds the products of one block of each column with one of each row of x. Scales and biases are
/// applied to the sums of whole blocks.
template <int Rows, typename Scale, int Bits, int Columns, typename BlockOfRow>
void add_block(thread float* totals, Levels<Scale, Bits> level, Blocks<Scale, Bits, Columns> read,
               BlockOfRow block_of_row) {
  using Decoder = Levels<Scale, Bits>;
  float dots[Rows][Columns] = {};
  // These zeros make the scales and biases load along with the codes, and not a latency later.
  // Wider tiles need the registers more.
  UNROLL for (int c = 0; c < Columns && Columns <= 4; ++c) {
    dots[0][c] = 0 * scale_of(read.scales[c]) * bias_of(read.biases[c]);
  }
  float sums[Rows][Decoder::kTogether] = {};
  UNROLL for (int first = 0; first < kBlock; first += 8) {
    UNROLL for (int r = 0; r < Rows; ++r) {
      const auto chunk = load_chunk<8>(block_of_row(r) + first);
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
