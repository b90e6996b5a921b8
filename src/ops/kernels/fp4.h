// E2M1: a sign, and one of 0, 0.5, 1, 1.5, 2, 3, 4 and 6. No code is NaN or infinite.
#pragma once

#include "common.h"

constant constexpr float kLargestE2m1 = 6;
/// The same fields in a half, subnormals included, are this much smaller.
constant constexpr float kE2m1PerHalf = 16384;

/// Ties go to even. Larger values and NaN saturate.
inline uint encode_e2m1(float value) {
  const float magnitude = fmin(fabs(value), kLargestE2m1);
  // The steps are 0.5 below 2, 1 below 4, and then 2.
  const float code = magnitude < 2   ? 2 * magnitude
                     : magnitude < 4 ? 2 + rint(magnitude)
                                     : 4 + rint(0.5f * magnitude);
  return (as_type<uint>(value) >> 28 & 8) | uint(rint(code));
}

/// Of the lowest four bits. A table of doubled values avoids subnormals, which many CPUs are slow at.
inline float decode_e2m1(uint code) {
  const float magnitude = 0.5f * float(int(0xC8643210u >> 4 * (code & 7) & 15));
  return as_type<float>(as_type<uint>(magnitude) | (code & 8) << 28);
}
