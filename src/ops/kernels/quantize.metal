// Conversions of contiguous arrays. Rows hold whole groups and whole words, so they play no part.
#include "quantized.h"

/// Codes are packed this many at a time, which fills whole words at any width.
constant constexpr int kBlock = 32;

template <int Bits, typename T, typename Encoder>
void pack_block(const device T* values, device Codes<Bits, kBlock>* block, Encoder encode) {
  Codes<Bits, kBlock> codes = {};
  UNROLL for (int i = 0; i < kBlock; i += 8) {
    const auto chunk = load_chunk<8>(values + i);
    UNROLL for (int j = 0; j < 8; ++j) codes.insert(i + j, encode(float(chunk.at[j])));
  }
  *block = codes;
}

/// The lowest value, and the highest or zero.
template <int Count, typename T>
float2 range_of(const device T* values) {
  float2 range = {FLT_MAX, 0};
  for (int i = 0; i < Count; i += 8) {
    const auto chunk = load_chunk<8>(values + i);
    UNROLL for (int j = 0; j < 8; ++j) {
      const float value = chunk.at[j];
      range = {value < range.x ? value : range.x, value > range.y ? value : range.y};
    }
  }
  return range;
}

template <int Bits>
struct AffineEncoder {
  static constant constexpr float kTop = (1 << Bits) - 1;

  /// The end of the range that is farther from zero gets code 0, and the step is adjusted so that
  /// zero has a code too.
  explicit AffineEncoder(float2 range) {
    const float step = fmax((range.y - range.x) / kTop, 1e-7f);
    const bool from_below = fabs(range.x) > fabs(range.y);
    const float edge = from_below ? range.x : range.y;
    scale = from_below ? step : -step;
    const float steps = round(edge / scale);
    scale = steps == 0 ? scale : edge / steps;
    bias = steps == 0 ? 0 : edge;
  }

  uint operator()(float value) const {
    return int(fmin(fmax(round((value - bias) / scale), 0.0f), kTop));
  }

  float scale;
  float bias;
};

/// A thread for each group.
template <typename T, int Bits, int Group>
kernel void quantize(const device T* values, device Codes<Bits, kBlock>* blocks, device T* scales,
                     device T* biases, constant ulong& groups,
                     uint2 position [[thread_position_in_grid]], uint2 grid [[threads_per_grid]]) {
  const ulong group = ulong(position.y) * grid.x + position.x;
  if (group >= groups) return;
  const AffineEncoder<Bits> encoder(range_of<Group>(values + group * Group));
  scales[group] = T(encoder.scale);
  biases[group] = T(encoder.bias);
  LOOP for (int i = 0; i < Group / kBlock; ++i) {
    const ulong block = group * (Group / kBlock) + i;
    pack_block(values + block * kBlock, blocks + block, encoder);
  }
}

template <int Bits>
struct MicroscaledEncoder {
  /// Rounds log2 of the ideal scale by carrying into the exponent: for eight bits from sqrt(2) on,
  /// and for four bits always, since saturation would cost those too much.
  explicit MicroscaledEncoder(float2 range) {
    const float ideal = fmax(-range.x, range.y) / (Bits == 8 ? kLargestE4m3 : kLargestE2m1);
    const uint carry = Bits == 8 ? 0x800000 - 0x3504f4 : 0x7fffff;
    const bool is_least = Bits == 8 ? ideal < 0x1.6a09e8p-127f : ideal <= 0x1p-127f;
    stored = is_least ? 0 : min((as_type<uint>(ideal) + carry) >> 23, 254u);
    inverse = scale_of(uchar(254 - stored));
  }

  uint operator()(float value) const {
    return Bits == 8 ? encode_e4m3(value * inverse) : encode_e2m1(value * inverse);
  }

  uchar stored;
  float inverse;
};

/// A thread for each block.
template <typename T, int Bits>
kernel void quantize_microscaled(const device T* values, device Codes<Bits, kBlock>* blocks,
                                 device uchar* scales, constant ulong& count,
                                 uint2 position [[thread_position_in_grid]],
                                 uint2 grid [[threads_per_grid]]) {
  const ulong block = ulong(position.y) * grid.x + position.x;
  if (block >= count) return;
  const MicroscaledEncoder<Bits> encoder(range_of<kBlock>(values + block * kBlock));
  scales[block] = encoder.stored;
  pack_block(values + block * kBlock, blocks + block, encoder);
}

/// A thread for each run of `Width` values.
template <typename T, typename Scale, int Bits, int Group, int Width>
kernel void dequantize(const device uint* weights, const device Scale* scales,
                       const device Scale* biases, device T* values, constant ulong& runs,
                       uint2 position [[thread_position_in_grid]],
                       uint2 grid [[threads_per_grid]]) {
  const ulong run = ulong(position.y) * grid.x + position.x;
  if (run >= runs) return;
  const auto decoded = decode_run<Bits, Group, Width>(weights, scales, biases, run);
  Chunk<T, Width> narrow;
  UNROLL for (int i = 0; i < Width; ++i) narrow.at[i] = T(decoded.at[i]);
  store_chunk(values + run * Width, narrow);
}
