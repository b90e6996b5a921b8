// x times transposed weights, for a few rows of x on a CPU. A run of eight lanes, which is one AVX
// register, takes consecutive pieces of a row of weights. A code is masked where it lies in its
// word, converted and multiplied: x is rearranged and rescaled beforehand to match.
#include "quantized_product.h"

constant constexpr int kLanes = 8;
constant constexpr int kRuns = 32 / kLanes;

/// The fewest codes that fill whole words.
template <int Bits>
constant constexpr int kPiece = 32 / (Bits & -Bits);

/// The bit at which code `i` of a piece is converted. One that reaches the sign bit moves down.
template <typename Scale, int Bits>
constexpr int place_of(int i) {
  return is_microscaled<Scale> || i * Bits % 32 + Bits >= 32 ? 0 : i * Bits % 32;
}

/// What `kLanes` pieces are multiplied by.
template <int Bits>
struct Step {
  float factors[kPiece<Bits>][kLanes];
};

/// A thread for each piece of contiguous rows. An arranged row starts with the sum of each group,
/// which its bias is multiplied by, and has its steps from `first_step` on.
template <typename T, typename Scale, int Bits, int Group>
kernel void arrange_vectors(const device T* x, device float* arranged, constant uint& depth,
                            constant ulong& stride, constant uint& first_step,
                            uint2 position [[thread_position_in_grid]]) {
  const ulong piece = position.x;
  if (piece >= depth / kPiece<Bits>) return;
  x += ulong(position.y) * depth;
  arranged += position.y * stride;
  device auto& step = reinterpret_cast<device Step<Bits>*>(arranged + first_step)[piece / kLanes];
  UNROLL for (int i = 0; i < kPiece<Bits>; ++i) {
    step.factors[i][piece % kLanes] =
        float(x[piece * kPiece<Bits> + i]) * (1.0f / (1u << place_of<Scale, Bits>(i)));
  }
  if (is_microscaled<Scale> || piece >= depth / Group) return;
  float sum = 0;
  LOOP for (int i = 0; i < Group; i += 4) {
    const auto values = load_chunk<4>(x + piece * Group + i);
    UNROLL for (int j = 0; j < 4; ++j) sum += float(values.at[j]);
  }
  arranged[piece] = sum;
}

template <typename Scale, int Bits>
float level_in_place(Codes<Bits, kPiece<Bits>> codes, int i) {
  if (is_microscaled<Scale> && Bits == 4) return decode_e2m1(codes.shifted(i, 0));
  // E4M3's fields become the lowest exponents of a float, which needs subnormals.
  if (is_microscaled<Scale>) {
    return as_type<float>(int(codes.shifted(i, 24)) >> 4 & 0x87f00000) * 0x1p120f;
  }
  const int place = place_of<Scale, Bits>(i);
  return int(codes.shifted(i, place) & ((1u << Bits) - 1) << place);
}

template <typename Scale, int Bits, int Group>
float add_piece(float total, const device Step<Bits>* steps, const device uint* weights,
                const threadgroup float* scales, ulong step, uint lane) {
  constexpr int kPerGroup = Group / kPiece<Bits>;
  const ulong piece = step * kLanes + lane;
  const auto codes = reinterpret_cast<const device Codes<Bits, kPiece<Bits>>*>(weights)[piece];
  float dot = -0.0f;
  UNROLL for (int i = 0; i < kPiece<Bits>; ++i) {
    dot = fma(level_in_place<Scale>(codes, i), steps[step].factors[i][lane], dot);
  }
  const ulong group = kPerGroup % kLanes == 0 ? step / (kPerGroup / kLanes) : piece / kPerGroup;
  return fma(dot, scales[group], total);
}

/// Calls `body` for each step of a run along `count` items. Only a last, partial one is masked.
template <typename Body>
void for_each_step(uint count, uint lane, Body body) {
  for (ulong step = 0; step < count / kLanes; ++step) body(step);
  if (count % kLanes != 0 && lane < count % kLanes) body(count / kLanes);
}

/// The compiler has loops prefetch 2 KiB ahead. That leaves out the start of a stream, which in a
/// small matrix is all of a run's scales.
template <typename T>
void start_fetching(const device T* rows, long first, long count, long stride, uint lane) {
  constexpr long kLine = 64 / sizeof(T);
  rows += first * stride + lane * kLine;
  LOOP for (long done = 0; done < min(count * stride, 32 * kLine); done += kLanes * kLine) {
    __builtin_prefetch(rows + done);
  }
}

/// A threadgroup is one SIMD-group, and computes `width` results of a row.
template <typename T, typename Scale, typename Index, int Bits, int Group, int MostGroups>
kernel void quantized_matvec(PRODUCT_OPERANDS(float), device T* result, constant uint& width,
                             constant uint& first_step, uint3 tile [[threadgroup_position_in_grid]],
                             uint thread_index [[thread_index_in_simdgroup]]) {
  SEEK_PRODUCT(tile.z);
  x += tile.x * layout.x_stride;
  result += (ulong(tile.z) * layout.rows + tile.x) * layout.columns;
  const auto steps = reinterpret_cast<const device Step<Bits>*>(x + first_step);
  const uint lane = thread_index % kLanes, run = thread_index / kLanes;
  // Each run streams through its own share of the columns, which hardware prefetches well. Shares
  // overlap if the count does not divide, so that no run is ever idle; the later run stores.
  const uint first = tile.y * width, count = min(width, layout.columns - first);
  const long start = first + long(run) * (count / kRuns), share = count / kRuns + count % kRuns;
  const long owned = run == kRuns - 1 ? share : count / kRuns;
  threadgroup float wide_scales[kRuns][MostGroups];
  if (!is_microscaled<Scale>) start_fetching(biases, start, share, layout.group_stride, lane);
  start_fetching(scales, start, share, layout.group_stride, lane);
  start_fetching(weights, start, share, layout.weight_stride, lane);

  for (long done = 0; done < share; done += kLanes) {
    float results = 0;
    const uint batch = min(share - done, long(kLanes));
    for (uint i = 0; i < batch; ++i) {
      const long column = start + done + i;
      float total = 0;
      // With a lane for each group, biases and the widening of scales cost almost nothing.
      simdgroup_barrier(mem_flags::mem_threadgroup);
      const auto widen_scale = [&](ulong group, bool is_new) {
        const ulong stored = column * layout.group_stride + group;
        wide_scales[run][group] = scale_of(scales[stored]);
        const float sum = is_microscaled<Scale> ? total : fma(float(biases[stored]), x[group], total);
        total = is_new ? sum : total;
      };
      const ulong groups = layout.depth / Group, rest = groups % kLanes;
      for (ulong step = 0; step < groups / kLanes; ++step) widen_scale(step * kLanes + lane, true);
      // A last step that overlaps the one before it needs no mask.
      if (groups < kLanes) {
        if (lane < rest) widen_scale(lane, true);
      } else if (rest != 0) {
        widen_scale(groups - kLanes + lane, lane >= uint(kLanes - rest));
      }
      simdgroup_barrier(mem_flags::mem_threadgroup);
      const device uint* row = weights + column * layout.weight_stride;
      for_each_step(layout.depth / kPiece<Bits>, lane, [&](ulong step) {
        total = add_piece<Scale, Bits, Group>(total, steps, row, wide_scales[run], step, lane);
      });
      UNROLL for (int distance = 1; distance < kLanes; distance *= 2) {
        total += simd_shuffle_xor(total, distance);
      }
      results = lane == i ? total : results;
    }
    if (done + lane < owned) result[start + done + lane] = T(results);
  }
}
