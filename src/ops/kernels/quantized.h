// The packed formats. A row is one little-endian stream of codes, and a group of codes stands for
// `level * scale + bias`.
#pragma once

#include "common.h"
#include "fp4.h"
#include "fp8.h"

/// Scales of type `uchar` mean MXFP8 or MXFP4, whose codes are floats, and which have no biases.
template <typename Scale>
constant constexpr bool is_microscaled = is_same_v<Scale, uchar>;

template <typename Scale, int Bits>
float level_of(uint code) {
  if (!is_microscaled<Scale>) return float(int(code));
  return Bits == 8 ? decode_e4m3(code) : decode_e2m1(code);
}

template <typename Scale>
float scale_of(Scale stored) {
  if constexpr (is_microscaled<Scale>) {
    return as_type<float>(max(uint(stored) << 23, 1u << 22));
  } else {
    return float(stored);
  }
}

template <typename Scale>
float bias_of(Scale stored) {
  return is_microscaled<Scale> ? -0.0f : float(stored);
}

/// The largest power of two, up to 16, that divides `bytes`.
constexpr int alignment_of_run(int bytes) { return bytes % 16 == 0 ? 16 : bytes & -bytes; }

/// Codes that fill whole words, and move in as few accesses as their size allows.
template <int Bits, int Count>
struct alignas(alignment_of_run(Bits * Count / 8)) Codes {
  uint words[Bits * Count / 32];

  /// The stream, shifted so that code `i` starts at bit `place`. Only `width` bits from there on
  /// are meaningful.
  uint shifted(int i, int place, int width = Bits) const {
    const int word = i * Bits / 32, start = i * Bits % 32;
    const uint low =
        start >= place ? words[word] >> (start - place) : words[word] << (place - start);
    return start + width <= 32 ? low : low | words[word + 1] << (32 - start + place);
  }

  uint operator[](int i) const { return shifted(i, 0) & ((1u << Bits) - 1); }

  /// The code's bits must be zero so far.
  void insert(int i, uint code) {
    const int word = i * Bits / 32, start = i * Bits % 32;
    words[word] |= code << start;
    if (start + Bits > 32) words[word + 1] |= code >> (32 - start);
  }
};

/// Decodes run number `run` of `Width` values, which is 1 or a divisor of `Group` up to 8.
template <int Bits, int Group, int Width, typename Scale, typename Index>
Chunk<float, Width> decode_run(const device uint* weights, const device Scale* scales,
                               const device Scale* biases, Index run) {
  constexpr int kLength = Width * Bits;
  ulong stream;
  if constexpr (kLength == 32) {
    stream = weights[run];
  } else if constexpr (kLength == 64) {
    stream = weights[2 * run] | ulong(weights[2 * run + 1]) << 32;
  } else {
    const ulong first = ulong(run) * kLength;
    stream = (weights[first / 32] | ulong(weights[(first + kLength - 1) / 32]) << 32) >> first % 32;
  }
  const Index group = run / (Group / Width);
  const float scale = scale_of(scales[group]), bias = bias_of(biases[group]);
  Chunk<float, Width> values;
  UNROLL for (int i = 0; i < Width; ++i) {
    const uint code = kLength <= 32 ? uint(stream) >> i * Bits : uint(stream >> i * Bits);
    values.at[i] = fma(level_of<Scale, Bits>(code & ((1u << Bits) - 1)), scale, bias);
  }
  return values;
}
