// x times transposed weights, for a few rows of x on a CPU. Eight lanes, which are one AVX register,
// take consecutive pieces of a row of weights. A code is masked where it lies in its word, converted
// and multiplied: x is rearranged and rescaled beforehand to match.
#include "quantized_product.h"

constant constexpr int kLanes = 8;

/// The fewest codes that fill whole words.
template <int Bits>
constant constexpr int kPiece = 32 / (Bits & -Bits);

/// The bit at which code `i` of a piece is converted. One that reaches the sign bit moves down.
template <typename Scale, int Bits>
constexpr int place_of(int i) {
  return is_mxfp8<Scale> || i * Bits % 32 + Bits >= 32 ? 0 : i * Bits % 32;
}

/// What `kLanes` pieces are multiplied by, and the sums that their biases are.
template <int Bits>
struct Step {
  float factors[kPiece<Bits>][kLanes];
  float sums[kLanes];
};

/// A thread for each piece of contiguous rows.
template <typename T, typename Scale, int Bits>
kernel void arrange_vectors(const device T* x, device Step<Bits>* steps, constant uint& pieces,
                            uint2 position [[thread_position_in_grid]]) {
  const uint piece = position.x, lane = piece % kLanes;
  if (piece >= pieces) return;
  const ulong row = position.y;
  device Step<Bits>& step = steps[row * ((pieces + kLanes - 1) / kLanes) + piece / kLanes];
  x += (row * pieces + piece) * kPiece<Bits>;
  float sum = 0;
  UNROLL for (int i = 0; i < kPiece<Bits>; ++i) {
    const float value = x[i];
    sum += value;
    step.factors[i][lane] = value * (1.0f / (1u << place_of<Scale, Bits>(i)));
  }
  step.sums[lane] = sum;
}

template <int Bits, int Group, typename Scale>
float add_piece(float total, const device Step<Bits>* steps, const device uint* weights,
                const device Scale* scales, const device Scale* biases, ulong step, uint lane) {
  using Piece = Codes<Bits, kPiece<Bits>>;
  constexpr int kPerGroup = Group / kPiece<Bits>;
  const ulong piece = step * kLanes + lane;
  const Piece codes = reinterpret_cast<const device Piece*>(weights)[piece];
  float dot = -0.0f;
  UNROLL for (int i = 0; i < kPiece<Bits>; ++i) {
    const int place = place_of<Scale, Bits>(i);
    const uint code = codes.shifted(i, place) & ((1u << Bits) - 1) << place;
    const float level = is_mxfp8<Scale> ? float(e4m3_as_half(code)) : float(int(code));
    dot = fma(level, steps[step].factors[i][lane], dot);
  }
  const ulong group = kPerGroup % kLanes == 0 ? step / (kPerGroup / kLanes) : piece / kPerGroup;
  if (!is_mxfp8<Scale>) total = fma(bias_at(biases, group), steps[step].sums[lane], total);
  return fma(dot, scale_of(scales[group]), total);
}

/// A threadgroup is one SIMD-group, and computes `width` results of a row.
template <typename T, typename Scale, typename Index, int Bits, int Group>
kernel void quantized_matvec(PRODUCT_OPERANDS(float), device T* result, constant uint& width,
                             uint3 tile [[threadgroup_position_in_grid]],
                             uint thread_index [[thread_index_in_simdgroup]]) {
  SEEK_PRODUCT(tile.z);
  const auto steps = reinterpret_cast<const device Step<Bits>*>(x + tile.x * layout.x_stride);
  result += (ulong(tile.z) * layout.rows + tile.x) * layout.columns;
  const uint lane = thread_index % kLanes;
  const uint pieces = layout.depth / kPiece<Bits>;
  const uint end = min((tile.y + 1) * width, layout.columns);

  for (uint first = tile.y * width; first < end; first += 32 / kLanes) {
    const long column = min(first + thread_index / kLanes, end - 1);
    const device uint* row = weights + column * layout.weight_stride;
    const long groups = column * layout.group_stride;
    float total = 0;
    for (ulong step = 0; step < pieces / kLanes; ++step) {
      total = add_piece<Bits, Group>(total, steps, row, scales + groups, biases + groups, step, lane);
    }
    if (pieces % kLanes != 0 && lane < pieces % kLanes) {
      total = add_piece<Bits, Group>(total, steps, row, scales + groups, biases + groups,
                                     pieces / kLanes, lane);
    }
    UNROLL for (int distance = 1; distance < kLanes; distance *= 2) {
      total += simd_shuffle_xor(total, distance);
    }
    // The lanes of a column all store the same value, which needs no mask.
    result[column] = T(is_mxfp8<Scale> ? total * kE4m3PerHalf : total);
  }
}
