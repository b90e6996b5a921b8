// A thread works out the angles of `Width` pairs at one position, and turns them in several heads.
#include "rotation.h"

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

  const long position = index + first_position(offsets, r, batch);
  Angle angles[Width];
  UNROLL for (int i = 0; i < Width; ++i) {
    angles[i] = angle_at(position, rate_of(pair + i, frequencies, r));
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
      const float2 turned = angles[i].turn({float(a), float(b)});
      a = T(turned.x);
      b = T(turned.y);
    }
    UNROLL for (int i = 0; i < 2; ++i) store_chunk(target(head) + features[i], chunks[i]);
  }
}
