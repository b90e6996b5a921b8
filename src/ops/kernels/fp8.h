// E4M3: a sign, four bits of exponent with bias 7, and three of mantissa. No code is NaN.
#pragma once

#include "common.h"

constant constexpr float kLargestE4m3 = 448;

/// Ties go to even. Larger values and NaN saturate.
inline uint encode_e4m3(float value) {
  const float magnitude = fmin(fabs(value), kLargestE4m3);
  const uint bits = as_type<uint>(magnitude);
  const uint normal = ((bits + 0x7ffff + (bits >> 20 & 1)) >> 20) - ((127 - 7) << 3);
  // Floats near 2^14 are one subnormal step apart, so the sum does the rounding.
  const uint subnormal = as_type<uint>(magnitude + 0x1p14f) & 0xf;
  return (as_type<uint>(value) >> 24 & 0x80) | (magnitude < 0x1p-6f ? subnormal : normal);
}

/// The same fields in a half, subnormals included, are this much smaller.
constant constexpr float kE4m3PerHalf = 256;

/// Of the lowest byte.
inline half e4m3_as_half(uint code) {
  return as_type<half>(ushort(char(code) * 128 & 0xbf80));
}

inline float decode_e4m3(uint code) { return float(e4m3_as_half(code)) * kE4m3PerHalf; }
