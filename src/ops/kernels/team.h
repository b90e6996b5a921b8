// The threads that share a row, for reductions and normalization.
#pragma once

#include "common.h"

/// As `offsets_at`, for a rank that is known only at run time. The first axis needs no division.
template <int Views>
array<long, Views> offsets_in(constant long* walk, uint rank, ulong index) {
  array<long, Views> offsets = {};
#pragma clang loop unroll(disable)
  for (uint axis = rank - 1; axis > 0; --axis) {
    constant long* row = walk + axis * (Views + 1);
    const ulong outer = index / ulong(row[0]);
    const long position = index - outer * row[0];
    UNROLL for (int view = 0; view < Views; ++view) offsets[view] += position * row[1 + view];
    index = outer;
  }
  UNROLL for (int view = 0; view < Views; ++view) offsets[view] += long(index) * walk[1 + view];
  return offsets;
}

template <typename T>
T from_lane_xor(T value, ushort mask) {
  return moved_between_lanes(value, [&](auto bits) { return simd_shuffle_xor(bits, mask); });
}

template <typename Op, typename State>
State merge_lanes(State state) {
  UNROLL for (ushort mask = 16; mask > 0; mask /= 2) {
    state = Op::merge(state, from_lane_xor(state, mask));
  }
  return state;
}

/// A team is a power of two of a SIMD-group's lanes, or else a whole threadgroup. On a CPU it is
/// always one SIMD-group, alone in its threadgroup, so that no barrier is left in the code.
template <bool Cpu>
struct Team {
  Team(uint threads, uint group, uint thread_in_group, uint group_size)
      : size(Cpu ? 32 : threads), member(thread_in_group), index(group) {
#ifdef __INGOT__
    __builtin_assume(size > 0);
#endif
    if (!Cpu && size <= 32) {
      member = thread_in_group & (size - 1);
      index = (index * group_size + thread_in_group) >> ctz(size);
    }
  }

  /// Merges all the members' states. Each call needs 32 of `scratch` for itself.
  template <typename Op, typename State>
  State merge(State state, threadgroup State* scratch) const {
    if (size >= 32) {
      state = merge_lanes<Op>(state);
    } else {
      for (uint mask = size / 2; mask > 0; mask /= 2) {
        state = Op::merge(state, from_lane_xor(state, mask));
      }
    }
    if (Cpu || size <= 32) return state;
    const uint lane = member % 32;
    if (lane == 0) scratch[member / 32] = state;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    state = Op::identity();
    if (lane < size / 32) state = scratch[lane];
    return merge_lanes<Op>(state);
  }

  uint size;
  uint member;
  ulong index;  ///< Among the teams along the grid's x.
};
