// How a GPU's lanes read and decode blocks of weights.
#pragma once

#include "quantized_product.h"

/// The codes that a lane takes from each row at a time.
constant constexpr int kBlock = 32;

/// Turns a code into a float with one logical instruction, by laying an exponent over it while it
/// lies in the mantissa. That float is the code plus a power of two, which is taken off later.
template <typename Scale, int Bits>
struct Levels {
  /// Codes that share a shift. Each further one costs `Bits` of the sum's precision.
  static constant constexpr int kTogether = Bits <= 4 ? 2 : 1;
  /// What a level must be multiplied by.
  static constant constexpr float kUnit =
      is_microscaled<Scale> ? (Bits == 8 ? kE4m3PerHalf : kE2m1PerHalf) : 1;

  static constexpr int place(int i) { return 23 - (kTogether - i % kTogether) * Bits; }
  static constexpr float excess(int i) { return 1 << (23 - place(i)); }

  /// An instruction holds only one constant, the mask. The exponents stay in registers because they
  /// seem to depend on `small`, which is any run-time value below 256.
  explicit Levels(uint small) {
    UNROLL for (int i = 0; i < kTogether; ++i) {
      exponents[i] = as_type<uint>(excess(i)) + (small >> 8);
    }
  }

  float operator()(Codes<Bits, kBlock> codes, int i) const {
    if constexpr (is_microscaled<Scale> && Bits == 4) {
      const uint pair = codes.words[i / 8] << (12 - i % 4 * 4);
      return as_type<half2>((pair & 0x80008000) | (pair >> 3 & 0x0e000e00))[i / 4 % 2];
    } else if constexpr (is_microscaled<Scale>) {
      const uint pair = codes.words[i / 4] << (i % 2 == 0 ? 8 : 0);
      return as_type<half2>((pair & 0x80008000) | (pair >> 1 & 0x3f803f80))[i / 2 % 2];
    }
    const uint window = codes.shifted(i - i % kTogether, place(0), kTogether * Bits);
    return as_type<float>((window & ((1u << Bits) - 1) << place(i)) | exponents[i % kTogether]);
  }

  /// What the codes `first` and `second` stand for.
  float2 weights(Codes<Bits, kBlock> codes, int first, int second, Scale scale, Scale bias) const {
    const float unit = scale_of(scale) * kUnit;
    const auto weight = [&](int i) {
      return fma((*this)(codes, i), unit,
                 is_microscaled<Scale> ? -0.0f : fma(-excess(i), unit, float(bias)));
    };
    return {weight(first), weight(second)};
  }

  uint exponents[kTogether];
};

/// One block of the weights of each of `Count` columns of the result.
template <typename Scale, int Bits, int Count>
struct Blocks {
  Codes<Bits, kBlock> codes[Count];
  Scale scales[Count];
  Scale biases[Count];
};

/// Reads `Count` columns. Those past the end repeat the last.
template <typename Scale, int Bits, int Group, int Count>
struct BlockReader {
  using Block = Codes<Bits, kBlock>;

  template <typename ColumnOf>
  BlockReader(const device uint* weights, const device Scale* scales, const device Scale* biases,
              constant ProductLayout& layout, ColumnOf column_of)
      : scales(scales), biases(biases) {
    UNROLL for (int i = 0; i < Count; ++i) {
      const long column = min(column_of(i), layout.columns - 1);
      rows[i] = reinterpret_cast<const device Block*>(weights + column * layout.weight_stride);
      groups[i] = column * layout.group_stride;
    }
  }

  Blocks<Scale, Bits, Count> operator[](uint block) const {
    Blocks<Scale, Bits, Count> read = {};
    UNROLL for (int i = 0; i < Count; ++i) read.codes[i] = rows[i][block];
    UNROLL for (int i = 0; i < Count; ++i) {
      read.scales[i] = scales[groups[i] + block / (Group / kBlock)];
      if (!is_microscaled<Scale>) read.biases[i] = biases[groups[i] + block / (Group / kBlock)];
    }
    return read;
  }

  const device Block* rows[Count];
  long groups[Count];
  const device Scale* scales;
  const device Scale* biases;
};
