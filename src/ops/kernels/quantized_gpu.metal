// x times transposed weights, for a few rows of x on a GPU. To keep up with memory, a weight may
// cost about three instructions, so none is converted, scaled or biased by itself.
#include "quantized_product.h"

/// The codes that a lane takes from each row at a time.
constant constexpr int kBlock = 32;
constant constexpr int kSimdgroups = 4;

/// Turns a code into a float with one logical instruction, by laying an exponent over it while it
/// lies in the mantissa. That float is the code plus a power of two, which is taken off later.
template <typename Scale, int Bits>
struct Levels {
  /// Codes that share a shift. Each further one costs `Bits` of the sum's precision.
  static constant constexpr int kTogether = Bits <= 4 ? 2 : 1;
  /// What a level must be multiplied by.
  static constant constexpr float kUnit = is_mxfp8<Scale> ? kE4m3PerHalf : 1;

  static constexpr int place(int i) { return 23 - (kTogether - i % kTogether) * Bits; }
  static constexpr float excess(int i) { return 1 << (23 - place(i)); }

  /// An instruction holds one constant. `zero` hides the other, so that it stays in a register.
  explicit Levels(uint zero) {
    UNROLL for (int i = 0; i < kTogether; ++i) exponents[i] = as_type<uint>(excess(i)) + zero;
  }

  float operator()(Codes<Bits, kBlock> codes, int i) const {
    if constexpr (is_mxfp8<Scale>) {
      const uint pair = codes.words[i / 4] << (i % 2 == 0 ? 8 : 0);
      return as_type<half2>((pair & 0x80008000) | (pair >> 1 & 0x3f803f80))[i / 2 % 2];
    }
    const uint window = codes.shifted(i - i % kTogether, place(0), kTogether * Bits);
    return as_type<float>((window & ((1u << Bits) - 1) << place(i)) | exponents[i % kTogether]);
  }

  uint exponents[kTogether];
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

/// A SIMD-group computes `Rows` by `Columns` results, or a share of each: `1 << split_log2`
/// SIMD-groups divide the depth between them.
template <typename T, typename Scale, typename Index, int Bits, int Group, int Rows, int Columns>
kernel void quantized_matvec(PRODUCT_OPERANDS(T), device T* result, constant uint& split_log2,
                             uint3 tile [[threadgroup_position_in_grid]],
                             uint simdgroup [[simdgroup_index_in_threadgroup]],
                             uint lane [[thread_index_in_simdgroup]]) {
  using Block = Codes<Bits, kBlock>;
  using Decoder = Levels<Scale, Bits>;
  SEEK_PRODUCT(tile.z);
  const Decoder level(split_log2 >> 8);
  const uint share = simdgroup & ((1 << split_log2) - 1);
  const uint first_row = tile.x * Rows;
  const uint first_column = (tile.y * kSimdgroups + simdgroup >> split_log2) * Columns;

  float totals[Rows * Columns] = {};
  for (uint block = share * 32 + lane; block < layout.depth / kBlock; block += 32 << split_log2) {
    Block codes[Columns];
    float scale[Columns], bias[Columns];
    UNROLL for (int c = 0; c < Columns; ++c) {
      const long column = min(first_column + c, layout.columns - 1);
      const long group = column * layout.group_stride + block / (Group / kBlock);
      codes[c] = reinterpret_cast<const device Block*>(weights + column * layout.weight_stride)[block];
      scale[c] = scale_of(scales[group]);
      bias[c] = bias_at(biases, group);
    }

    float dots[Rows][Columns] = {};
    float sums[Rows][Decoder::kTogether] = {};
    UNROLL for (int first = 0; first < kBlock; first += 8) {
      UNROLL for (int r = 0; r < Rows; ++r) {
        const long row = min(first_row + r, layout.rows - 1);
        const auto chunk = load_chunk<8>(x + row * layout.x_stride + block * kBlock + first);
        UNROLL for (int i = 0; i < 8; ++i) {
          const float value = chunk.at[i];
          sums[r][i % Decoder::kTogether] += value;
          UNROLL for (int c = 0; c < Columns; ++c) {
            dots[r][c] = fma(level(codes[c], first + i), value, dots[r][c]);
          }
        }
      }
    }

    UNROLL for (int r = 0; r < Rows; ++r) {
      float sum = -0.0f, excess = -0.0f;
      UNROLL for (int i = 0; i < Decoder::kTogether; ++i) {
        sum += sums[r][i];
        excess = fma(sums[r][i], Decoder::excess(i), excess);
      }
      UNROLL for (int c = 0; c < Columns; ++c) {
        thread float& total = totals[r * Columns + c];
        total = is_mxfp8<Scale> ? fma(dots[r][c], scale[c], total)
                                : fma(dots[r][c] - excess, scale[c], fma(sum, bias[c], total));
      }
    }
  }

  float total = transposed_sum<Rows * Columns>(totals, lane);
  threadgroup float shares[kSimdgroups][32];
  if (split_log2 != 0) {
    shares[simdgroup][lane] = total;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    if (share != 0) return;
    UNROLL for (int i = 1; i < kSimdgroups; ++i) {
      if (i >> split_log2 == 0) total += shares[simdgroup + i][lane];
    }
  }
  constexpr int kCopies = 32 / (Rows * Columns);
  const uint row = first_row + lane / kCopies / Columns;
  const uint column = first_column + lane / kCopies % Columns;
  if (lane % kCopies == 0 && row < layout.rows && column < layout.columns) {
    result[(ulong(tile.z) * layout.rows + row) * layout.columns + column] =
        T(total * Decoder::kUnit);
  }
}
