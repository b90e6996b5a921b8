// Running sums along the middle axis of a contiguous [outer, length, inner] array. The axis is cut
// into parts, in the order of the scan, and each kernel does one of two jobs. Given `totals`, it
// writes each part's sum there, as [outer, parts, inner]. Otherwise it scans each part, starting
// from its entry in `carries` if there are any.
#include "reducers.h"

/// As in reduction/scan.cpp.
struct Scan {
  long outer;
  long length;
  long inner;
  long parts;
  long part_length;
  uint inclusive;
};

constant constexpr int kBatch = 4;

template <typename T>
T sum_of_earlier_lanes(T value, uint lane) {
  if constexpr (sizeof(T) < 8) {
    return simd_prefix_exclusive_sum(value);
  } else {
    T sum = value;
    UNROLL for (ushort delta = 1; delta < 32; delta *= 2) {
      const T earlier = moved_between_lanes(sum, [&](auto bits) { return simd_shuffle_up(bits, delta); });
      sum += lane >= delta ? earlier : 0;
    }
    return sum - value;
  }
}

/// A SIMD-group for each part, where `inner` is 1. `Width` divides the lengths.
template <typename In, typename Out, bool Reverse, bool Cpu, int Width>
kernel void scan_rows(const device In* x, device Out* y, device Total<In>* totals,
                      const device Total<In>* carries, constant Scan& scan,
                      uint group [[threadgroup_position_in_grid]],
                      uint group_size [[threads_per_threadgroup]],
                      uint thread_in_group [[thread_index_in_threadgroup]]) {
  clear_absent<2>(totals, carries);
  using Number = Total<In>;
  constexpr int kSign = Reverse ? -1 : 1, kStep = 32 * Width, kLoads = Cpu ? 1 : kBatch;
  const Team<Cpu> team(32, group, thread_in_group, group_size);
  const long row = team.index / ulong(scan.parts);
  if (row >= scan.outer) return;
  const long start = (team.index - row * scan.parts) * scan.part_length;
  const int length = min(scan.part_length, scan.length - start), mine = team.member * Width;
  const long first =
      row * scan.length + (Reverse ? scan.length - Width - start - mine : start + mine);

  Number carry = carries ? carries[team.index] : 0;
  for (int done = 0; done < length; done += kLoads * kStep) {
    Chunk<In, Width> chunks[kLoads] = {};
    UNROLL for (int k = 0; k < kLoads; ++k) {
      const int at = done + k * kStep;
      if (mine < length - at) chunks[k] = load_chunk<Width>(x + first + kSign * at);
    }
    UNROLL for (int k = 0; k < kLoads; ++k) {
      const int at = done + k * kStep;
      Number sums[Width + 1] = {};
      UNROLL for (int i = 0; i < Width; ++i) {
        const Number value = convert<Number>(chunks[k].at[Reverse ? Width - 1 - i : i]);
        sums[i + 1] = i == 0 ? value : sums[i] + value;
      }
      if (totals) {
        carry += sums[Width];
        continue;
      }
      const Number earlier = sum_of_earlier_lanes(sums[Width], team.member);
      Chunk<Out, Width> results;
      UNROLL for (int i = 0; i < Width; ++i) {
        const Number within = earlier + (scan.inclusive ? sums[i + 1] : sums[i]);
        results.at[Reverse ? Width - 1 - i : i] = convert<Out>(carry + within);
      }
      if (mine < length - at) store_chunk(y + first + kSign * at, results);
      carry += moved_between_lanes(Number(earlier + sums[Width]),
                                   [](auto bits) { return simd_broadcast(bits, 31); });
    }
  }
  if (!totals) return;
  const Number total = merge_lanes<Sum<In>>(carry);
  if (team.member == 0) totals[team.index] = total;
}

/// A thread for each part of each column.
template <typename In, typename Out, bool Reverse>
kernel void scan_columns(const device In* x, device Out* y, device Total<In>* totals,
                         const device Total<In>* carries, constant Scan& scan,
                         uint2 position [[thread_position_in_grid]],
                         uint2 grid [[threads_per_grid]]) {
  clear_absent<2>(totals, carries);
  using Number = Total<In>;
  const ulong index = ulong(position.y) * grid.x + position.x, part = index / ulong(scan.inner);
  const long outer = part / ulong(scan.parts);
  if (outer >= scan.outer) return;
  const long start = (part - outer * scan.parts) * scan.part_length;
  const int length = min(scan.part_length, scan.length - start);
  const long step = Reverse ? -scan.inner : scan.inner;
  const long first_row = outer * scan.length + (Reverse ? scan.length - 1 - start : start);
  const long first = (first_row - part) * scan.inner + index;

  const Number carry = carries ? carries[index] : 0;
  Number sum = 0;
  const auto add = [&](In value, int row) {
    const Number next = sum + convert<Number>(value);
    if (!totals) y[first + row * step] = convert<Out>(carry + (scan.inclusive ? next : sum));
    sum = next;
  };
  int row = 0;
  for (; row + 2 * kBatch <= length; row += 2 * kBatch) {
    In values[2 * kBatch];
    UNROLL for (int k = 0; k < 2 * kBatch; ++k) values[k] = x[first + (row + k) * step];
    UNROLL for (int k = 0; k < 2 * kBatch; ++k) add(values[k], row + k);
  }
  for (; row < length; ++row) add(x[first + row * step], row);
  if (totals) totals[index] = sum;
}
