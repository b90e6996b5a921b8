// The steps that a compiled function merges into a product of one row: a norm before it, and a
// rotation or element-wise work after it. Each repeats the arithmetic of its own kernel, in the same
// order, so that merging changes no result.
#pragma once

#include "dots.h"
#include "elementwise.h"
#include "rotation.h"
#include "row.h"

/// As in neighbours.cpp.
struct Merging {
  uint distance;  ///< Between the columns of a pair.
  uint first_turned;
  float eps;
};

/// Slots below these are the product's, and those above are the follower's.
template <typename T>
struct Neighbours {
  constant Merging* merging [[buffer(10)]];
  const device T* weight [[buffer(11)]];
  const device T* bias [[buffer(12)]];
  device T* normed [[buffer(13)]];
};

#define MERGED_ARGUMENTS(T)                                                                    \
  Neighbours<T> neighbours, Follower follower, uint3 groups [[threadgroups_per_grid]],         \
      uint member [[thread_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]],    \
      uint simdgroup [[simdgroup_index_in_threadgroup]]

/// A team takes pairs of columns, so that a follower can use both. They have places `2 * pair` and
/// `2 * pair + 1` in this order.
inline uint column_at(uint place, constant Merging& merging) {
  const uint pair = place / 2;
  return pair + (pair / merging.distance + place % 2) * merging.distance;
}

/// The row as it lies in memory.
template <typename T>
struct PlainRow {
  static constant constexpr bool kHasBarrier = false;
  using Memory = float[1];

  template <typename Load>
  PlainRow(Neighbours<T>, uint, uint, Load) {}

  const device T* values(const device T* x, threadgroup Memory&, uint) const {
    return x;
  }
};

/// The row after a norm, which each threadgroup works out for itself. The norm's own kernel has a
/// thread for each chunk, and here a thread stands for `Turns` of those.
template <typename T, Scaling How, int Turns, int Simdgroups>
struct NormedRow {
  static constant constexpr bool kHasBarrier = true;
  static constant constexpr int kWidth = 16 / sizeof(T);
  using Piece = Chunk<T, kWidth>;
  struct Memory {
    Piece pieces[Turns * Simdgroups * 32];
    float sums[2][Turns * Simdgroups];
  };

  /// `load(place)` gives 16 bytes of the norm's own arrays, which need not wait for the row.
  template <typename Load>
  NormedRow(Neighbours<T> given, uint length, uint member, Load load)
      : norm(given), length(length), member(member) {
    clear_absent<11>(norm.weight, norm.bias);
    if (How != Scaling::layer) norm.bias = nullptr;
    UNROLL for (int turn = 0; turn < Turns; ++turn) {
      if (norm.weight) weights[turn].bits = load(norm.weight + first(turn));
      if (norm.bias) biases[turn].bits = load(norm.bias + first(turn));
    }
  }

  uint chunk(int turn) const { return turn * Simdgroups * 32 + member; }
  bool exists(int turn) const { return chunk(turn) * kWidth < length; }
  uint first(int turn) const { return exists(turn) ? chunk(turn) * kWidth : 0; }

  const threadgroup T* values(const device T* x, threadgroup Memory& memory, uint group) const {
    // They stay packed until they are used, so that all loads are in flight together.
    Packet<T, kWidth> pieces[Turns];
    UNROLL for (int turn = 0; turn < Turns; ++turn) pieces[turn].load(x + first(turn));
    const auto total = [&](threadgroup float* sums, auto term) {
      const uint lane = member % 32;
      UNROLL for (int turn = 0; turn < Turns; ++turn) {
        float sum = term(pieces[turn][0]);
        UNROLL for (int i = 1; i < kWidth; ++i) sum += term(pieces[turn][i]);
        sum = merge_lanes<AddFloats>(exists(turn) ? 0 + sum : 0);
        if (lane == 0) sums[chunk(turn) / 32] = sum;
      }
      threadgroup_barrier(mem_flags::mem_threadgroup);
      return merge_lanes<AddFloats>(lane < Turns * Simdgroups ? sums[lane] : 0);
    };

    float mean = 0;
    if (How == Scaling::layer) mean = total(memory.sums[0], [](float v) { return v; }) / length;
    const float squares = total(memory.sums[1], [&](float v) { return (v - mean) * (v - mean); });
    const float scale = 1 / precise::sqrt(squares / length + norm.merging->eps);
    UNROLL for (int turn = 0; turn < Turns; ++turn) {
      if (!exists(turn)) continue;
      Piece piece;
      UNROLL for (int i = 0; i < kWidth; ++i) {
        float value = float(T((pieces[turn][i] - mean) * scale));
        if (norm.weight) value *= weights[turn][i];
        if (norm.bias) value += biases[turn][i];
        piece.at[i] = T(value);
      }
      memory.pieces[chunk(turn)] = piece;
      if (group == 0) store_chunk(norm.normed + chunk(turn) * kWidth, piece);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    return reinterpret_cast<const threadgroup T*>(memory.pieces);
  }

  Neighbours<T> norm;
  uint length, member;
  Packet<T, kWidth> weights[Turns], biases[Turns];
};

/// A column of the product, and the other one of its pair.
template <typename T>
struct Paired {
  uint column;
  bool is_second;
  T own, other;
};

/// RoPE, of the heads from `first_turned` on.
template <typename T>
struct Rotated {
  const device float* frequencies [[buffer(14)]];
  const device uchar* offsets [[buffer(15)]];
  device T* out [[buffer(16)]];
  constant Rotation* rotation [[buffer(17)]];
};

template <typename T>
void follow(Rotated<T> then, constant Merging& merging, Paired<T> result) {
  clear_absent<14>(then.frequencies, then.offsets);
  constant Rotation& r = *then.rotation;
  const uint index = result.column - merging.first_turned;
  if (index >= r.heads * r.features) return;
  const uint pair = (merging.distance == 1 ? index / 2 : index) % r.pairs;
  const Angle angle =
      angle_at(first_position(then.offsets, r, 0), rate_of(pair, then.frequencies, r));
  const float2 both = {float(result.own), float(result.other)};
  then.out[index] = T(result.is_second ? angle.turn(both.yx).y : angle.turn(both).x);
}
