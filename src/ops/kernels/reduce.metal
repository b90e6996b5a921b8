// One pass of a reduction: along one axis, cut into parts that the grid's y numbers. It writes
// states for a later pass to merge if `partials` is set, and results otherwise.
#include "reducers.h"

/// As in reduction/passes.cpp. The walk is over the other axes, in the source and the destination.
struct Pass {
  long outputs;
  long length;
  long stride;
  long part_length;
  long part_stride;    ///< In the destination.
  long columns;        ///< Consecutive in the source.
  long column_stride;  ///< In the destination.
  uint rank;
  uint team;
  float count;

  uint length_of(uint part) const constant { return min(part_length, length - part * part_length); }
};

/// Independent loads in flight for each thread, which are then added as a tree.
constant constexpr int kBatch = 4;

template <typename Op, typename State>
auto append_or_merge(State a, State b, int) -> decltype(Op::append(a, b)) {
  return Op::append(a, b);
}
template <typename Op, typename State>
State append_or_merge(State a, State b, long) {
  return Op::merge(a, b);
}

/// A reducer that reads elements, or if `Merges`, the states of an earlier pass.
template <typename Op, typename T, bool Merges>
struct Stage : Op {
  using State = typename Op::State;
  using Input = conditional_t<Merges, State, T>;

  static State append(State a, State b) {
    return Merges ? Op::merge(a, b) : append_or_merge<Op>(a, b, 0);
  }

  static State read(Input value, uint index) {
    if constexpr (Merges) {
      return value;
    } else {
      return Op::of(value, index);
    }
  }

  template <int Count>
  static State tree(const thread State* states) {
    if constexpr (Count == 1) {
      return states[0];
    } else {
      return append(tree<Count / 2>(states), tree<Count / 2>(states + Count / 2));
    }
  }

  template <int Width>
  static State read_chunk(const device Input* first, uint index) {
    const Chunk<Input, Width> chunk = load_chunk<Width>(first);
    State states[Width];
    UNROLL for (int i = 0; i < Width; ++i) states[i] = read(chunk.at[i], index + i);
    return tree<Width>(states);
  }

  static void write(State state, device State* partials, device typename Op::Result* results,
                    long offset, float count) {
    if (partials) {
      partials[offset] = state;
    } else {
      results[offset] = Op::finish(state, count);
    }
  }
};

/// A team for each output, with its threads side by side along the axis.
template <template <typename> class Reducer, typename T, bool Merges, bool Cpu, int Width,
          bool Consecutive, typename Op = Stage<Reducer<T>, T, Merges>>
kernel void reduce_rows(const device typename Op::Input* x, device typename Op::State* partials,
                        device typename Op::Result* results, constant Pass& pass,
                        constant long* walk, uint2 group [[threadgroup_position_in_grid]],
                        uint2 group_size [[threads_per_threadgroup]],
                        uint thread_in_group [[thread_index_in_threadgroup]]) {
  clear_absent<1>(partials, results);
  using State = typename Op::State;
  threadgroup State scratch[32];
  const Team<Cpu> team(pass.team, group.x, thread_in_group, group_size.x);
  const bool exists = Cpu || team.index < ulong(pass.outputs);
  const auto offsets = offsets_in<2>(walk, pass.rank, team.index);
  const long stride = Consecutive ? 1 : pass.stride, start = group.y * pass.part_length;
  const long offset = offsets[0] + start * stride;
  const uint length = exists ? pass.length_of(group.y) : 0;
  x += offset;

  // Rows may start anywhere, so single elements lead up to the aligned chunks and follow them.
  const uint head = min(length, uint(-offset) % Width), tail = length - (length - head) % Width;
  const uint step = team.size * Width, mine = team.member * Width;
  State state = Op::identity();
  for (uint i = team.member; i < head; i += team.size) {
    state = Op::append(state, Op::read(x[i], start + i));
  }
  const device auto* chunks = x + mine * stride;
  uint done = head;
  for (; done + kBatch * step <= tail; done += kBatch * step) {
    State states[kBatch];
    UNROLL for (int k = 0; k < kBatch; ++k) {
      const long i = long(done) + k * step;
      states[k] = Op::template read_chunk<Width>(chunks + i * stride, start + i + mine);
    }
    state = Op::append(state, Op::template tree<kBatch>(states));
  }
  for (; done < tail; done += step) {
    if (mine >= tail - done) continue;
    state = Op::append(state,
                       Op::template read_chunk<Width>(chunks + done * stride, start + done + mine));
  }
  if constexpr (Width > 1) {
    for (uint i = tail + team.member; i < length; i += team.size) {
      state = Op::append(state, Op::read(x[i], start + i));
    }
  }

  state = team.template merge<Op>(state, scratch);
  if (exists && team.member == 0) {
    Op::write(state, partials, results, offsets[1] + group.y * pass.part_stride, pass.count);
  }
}

constant constexpr uint kColumnThreads = 256;

/// Neighbouring threads take neighbouring chunks of outputs, `pass.team` to a threadgroup. On a GPU
/// its other threads share the axis with them.
template <template <typename> class Reducer, typename T, bool Merges, bool Cpu, int Width,
          typename Op = Stage<Reducer<T>, T, Merges>>
kernel void reduce_columns(const device typename Op::Input* x, device typename Op::State* partials,
                           device typename Op::Result* results, constant Pass& pass,
                           constant long* walk, uint2 group [[threadgroup_position_in_grid]],
                           uint thread_in_group [[thread_index_in_threadgroup]]) {
  clear_absent<1>(partials, results);
  using State = typename Op::State;
  threadgroup State scratch[Width][kColumnThreads];
  const uint across = Cpu ? kColumnThreads : pass.team, down = kColumnThreads >> ctz(across);
  const uint first_row = Cpu ? 0 : thread_in_group >> ctz(across);
  const ulong index = ulong(group.x) * across + (thread_in_group & (across - 1));
  const bool exists = index < ulong(pass.outputs);
  if (Cpu && !exists) return;
  const auto offsets = offsets_in<2>(walk, pass.rank, index);
  const long start = group.y * pass.part_length;
  const uint length = Cpu || exists ? pass.length_of(group.y) : 0;
  x += offsets[0] + start * pass.stride;

  State states[Width];
  UNROLL for (int i = 0; i < Width; ++i) states[i] = Op::identity();
  uint row = first_row;
  for (; row + (kBatch - 1) * down < length; row += kBatch * down) {
    State batch[Width][kBatch];
    UNROLL for (int k = 0; k < kBatch; ++k) {
      const auto chunk = load_chunk<Width>(x + (row + k * down) * pass.stride);
      UNROLL for (int i = 0; i < Width; ++i) {
        batch[i][k] = Op::read(chunk.at[i], start + row + k * down);
      }
    }
    UNROLL for (int i = 0; i < Width; ++i) {
      states[i] = Op::append(states[i], Op::template tree<kBatch>(batch[i]));
    }
  }
  for (; row < length; row += down) {
    const auto chunk = load_chunk<Width>(x + row * pass.stride);
    UNROLL for (int i = 0; i < Width; ++i) {
      states[i] = Op::append(states[i], Op::read(chunk.at[i], start + row));
    }
  }

  if constexpr (!Cpu) {
    // Each round, the upper half of the remaining threads hands its states to the lower.
    for (uint kept = kColumnThreads / 2; kept >= across; kept /= 2) {
      if (thread_in_group >= kept && thread_in_group < 2 * kept) {
        UNROLL for (int i = 0; i < Width; ++i) scratch[i][thread_in_group] = states[i];
      }
      threadgroup_barrier(mem_flags::mem_threadgroup);
      if (thread_in_group < kept) {
        UNROLL for (int i = 0; i < Width; ++i) {
          states[i] = Op::merge(states[i], scratch[i][thread_in_group + kept]);
        }
      }
    }
  }
  if (!exists || first_row != 0) return;
  const long offset = offsets[1] + group.y * pass.part_stride;
  UNROLL for (int i = 0; i < Width; ++i) {
    Op::write(states[i], partials, results, offset + i * pass.column_stride, pass.count);
  }
}

constant constexpr uint kStripColumns = 4096;

/// For CPUs, whose prefetchers need long runs of addresses: a SIMD-group sweeps a wide strip of
/// consecutive columns row by row. The grid's z numbers the walk's positions.
template <template <typename> class Reducer, typename T, bool Merges,
          typename Op = Stage<Reducer<T>, T, Merges>>
kernel void reduce_strips(const device typename Op::Input* x, device typename Op::State* partials,
                          device typename Op::Result* results, constant Pass& pass,
                          constant long* walk, uint3 group [[threadgroup_position_in_grid]],
                          uint lane [[thread_index_in_simdgroup]]) {
  clear_absent<1>(partials, results);
  using State = typename Op::State;
  const auto offsets = offsets_in<2>(walk, pass.rank, group.z);
  const long left = long(group.x) * kStripColumns, start = group.y * pass.part_length;
  const uint width = min(long(kStripColumns), pass.columns - left), vectors = (width + 31) / 32;
  const uint length = pass.length_of(group.y);
  x += offsets[0] + start * pass.stride + left + lane;

  State states[kStripColumns / 32];
  for (uint v = 0; v < vectors; ++v) states[v] = Op::identity();
  uint row = 0;
  for (; row + kBatch <= length; row += kBatch) {
    for (uint v = 0; v < vectors; ++v) {
      if (lane >= width - v * 32) continue;
      State batch[kBatch];
      UNROLL for (int k = 0; k < kBatch; ++k) {
        batch[k] = Op::read(x[(row + k) * pass.stride + v * 32], start + row + k);
      }
      states[v] = Op::append(states[v], Op::template tree<kBatch>(batch));
    }
  }
  for (uint v = 0; v < vectors; ++v) {
    if (lane >= width - v * 32) continue;
    State state = states[v];
    for (uint last = row; last < length; ++last) {
      state = Op::append(state, Op::read(x[last * pass.stride + v * 32], start + last));
    }
    const long offset = offsets[1] + group.y * pass.part_stride, column = left + v * 32 + lane;
    if (pass.column_stride == 1) {
      Op::write(state, partials, results, offset + column, pass.count);
    } else {
      Op::write(state, partials, results, offset + column * pass.column_stride, pass.count);
    }
  }
}
