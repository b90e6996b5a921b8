// A thread works out the angles of `Width` pairs at one position, and turns them in several heads.
#include "batch_integers.h"
#include "common.h"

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

/// Above a `Width` of 1, features are consecutive and aligned, and come in whole chunks.
template <typename T, int Rank, bool Traditional, int Width, bool Consecutive>
kernel void rope(const device T* x, const device float* frequencies, const device uchar* offsets,
                 device T* out, constant Rotation& r, constant long* head_walk,
                 uint3 place [[thread_position_in_grid]],
                 uint3 group [[threadgroup_position_in_grid]]) {
  clear_absent<1>(frequencies, offsets);
  const uint pair = place.x * Width, index = place.y;
  if (2 * pair >= r.features || index >= r.positions) return;
  const uint batch = group.z / r.head_blocks;
  const uint first_head = group.z % r.head_blocks * r.heads_per_thread;
  const uint end_head = min(first_head + r.heads_per_thread, r.heads);
  const long step = Consecutive ? 1 : r.feature_stride;
  x += batch * r.batch_stride + index * r.position_stride;
  const auto source = [&](uint head) { return x + offsets_at<Rank, 1>(head_walk, head)[0]; };
  const auto target = [&](uint head) {
    return out + ((ulong(batch) * r.heads + head) * r.positions + index) * r.features;
  };

  if (pair >= r.pairs) {
    for (uint head = first_head; head < end_head; ++head) {
      UNROLL for (uint feature = 2 * pair, i = 0; i < 2; ++i, feature += Width) {
        if (feature >= r.features) break;
        store_chunk(target(head) + feature, load_chunk<Width>(source(head) + feature * step));
      }
    }
    return;
  }

  const long position = index + (offsets ? integer_of_batch(offsets, r.offsets, batch) : r.offset);
  const Precise exact = {float(position), float(position - long(float(position)))};
  float cosine[Width], sine[Width];
  UNROLL for (int i = 0; i < Width; ++i) {
    const Precise turns = exact * rate_of(pair + i, frequencies, r);
    const float half_turns = 2 * (turns.high - rint(turns.high) + turns.low);
    cosine[i] = cospi(half_turns);
    sine[i] = sinpi(half_turns);
  }

  const uint features[2] = {Traditional ? 2 * pair : pair,
                            Traditional ? 2 * pair + Width : pair + r.pairs};
  for (uint head = first_head; head < end_head; ++head) {
    Chunk<T, Width> chunks[2];
    UNROLL for (int i = 0; i < 2; ++i) {
      chunks[i] = load_chunk<Width>(source(head) + features[i] * step);
    }
    UNROLL for (int i = 0; i < Width; ++i) {
      const int first = Traditional ? 2 * i : i, second = first + (Traditional ? 1 : Width);
      thread T& a = chunks[first / Width].at[first % Width];
      thread T& b = chunks[second / Width].at[second % Width];
      const float2 old = {float(a), float(b)};
      a = T(fma(old.x, cosine[i], -old.y * sine[i]));
      b = T(fma(old.x, sine[i], old.y * cosine[i]));
    }
    UNROLL for (int i = 0; i < 2; ++i) store_chunk(target(head) + features[i], chunks[i]);
  }
}
