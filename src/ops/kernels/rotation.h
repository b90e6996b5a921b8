// The angles of RoPE.
#pragma once

#include "batch_integers.h"

/// The sum of two floats. One alone would put the angle at position 100,000 off by 0.004.
struct Precise {
  float high;
  float low;
};

inline Precise operator*(Precise a, Precise b) {
  const float high = a.high * b.high;
  return {high, fma(a.high, b.low, fma(a.low, b.high, fma(a.high, b.high, -high)))};
}

inline Precise operator/(Precise a, float b) {
  const float high = a.high / b;
  return {high, isinf(b) ? 0 : (fma(-high, b, a.high) + a.low) / b};
}

struct Rotation {
  long batch_stride, position_stride, feature_stride, frequency_stride;
  long offset;
  BatchIntegers offsets;
  uint heads, heads_per_thread, head_blocks, positions, features, pairs;
  /// Of the first pair, in turns per position.
  Precise rate;
  /// Entry `b` is the ratio between the rates of pairs that are 2^b apart.
  Precise ratios[30];
};

inline Precise rate_of(uint pair, const device float* frequencies, constant Rotation& r) {
  Precise rate = {r.rate.high, r.rate.low};
  if (frequencies) return rate / frequencies[pair * r.frequency_stride];
  for (uint bit = 0; (r.pairs - 1) >> bit != 0; ++bit) {
    const bool is_set = pair >> bit & 1;
    const float high = r.ratios[bit].high, low = r.ratios[bit].low;
    rate = rate * Precise{is_set ? high : 1, is_set ? low : 0};
  }
  return rate;
}

/// Of a sequence's first element.
inline long first_position(const device uchar* offsets, constant Rotation& r, uint batch) {
  return offsets ? integer_of_batch(offsets, r.offsets, batch) : r.offset;
}

struct Angle {
  float cosine, sine;

  float2 turn(float2 pair) const {
    return {fma(pair.x, cosine, -pair.y * sine), fma(pair.x, sine, pair.y * cosine)};
  }
};

inline Angle angle_at(long position, Precise rate) {
  const Precise turns = Precise{float(position), float(position - long(float(position)))} * rate;
  const float half_turns = 2 * (turns.high - rint(turns.high) + turns.low);
  return {cospi(half_turns), sinpi(half_turns)};
}
