// Sorts and partitions long rows by *distributions*: each puts a row in the order of a small class
// of its elements, and keeps their order within a class. A sort has one for each byte of the keys.
// A partition finds the key of its pivot, a byte at a time, and then has one with three classes.
//
// A row is cut into parts, one for each threadgroup. No threadgroup waits for another, since Metal
// does not promise that they run at the same time.
#include "sort_keys.h"

constant constexpr uint kThreads = 256;
constant constexpr uint kSimdgroups = kThreads / 32;
/// The values of a byte.
constant constexpr uint kDigits = 256;

/// As in sorting.cpp.
struct Pass {
  uint parts;
  uint byte;  ///< A sort counts from the lowest, and the search for a pivot from the highest.
  ulong part_length;
  ulong kth;
};

#define PASS_ARGUMENTS(Bits)                                                              \
  const device Bits *x, constant Rows &rows, constant Pass &pass,                         \
      uint2 group [[threadgroup_position_in_grid]], uint t [[thread_index_in_threadgroup]]

/// A threadgroup's part of its row.
struct Part {
  ulong row_start, begin, end;

  Part(constant Rows& rows, constant Pass& pass, uint2 group)
      : row_start(group.y * rows.length),
        begin(group.x * pass.part_length),
        end(min(begin + pass.part_length, rows.length)) {}
};

/// The highest `bytes` of the `kth` key, from a row's histogram for each of them.
template <typename Bits>
Bits pivot_prefix(const device uint* histograms, uint bytes, uint kth, uint lane) {
  constexpr uint kOwn = kDigits / 32;
  Bits prefix = 0;
  for (uint byte = 0; byte < bytes; ++byte) {
    const auto counts = load_chunk<kOwn>(histograms + byte * kDigits + lane * kOwn);
    uint total = 0;
    UNROLL for (uint count : counts.at) total += count;
    uint reached = simd_prefix_exclusive_sum(total), digits = 0, passed = 0;
    UNROLL for (uint count : counts.at) {
      reached += count;
      digits += reached <= kth;
      passed += reached <= kth ? count : 0;
    }
    kth -= simd_sum(passed);
    prefix = prefix << 8 | simd_sum(digits);
  }
  return prefix;
}

/// Gives an element's class in a distribution.
template <typename Bits, bool Partitions>
struct Classifier {
  static constant constexpr uint kBits = Partitions ? 2 : 8;

  constant Rows& rows;
  uint shift;
  Bits pivot = 0;

  Classifier(constant Rows& rows, constant Pass& pass, const device uint* histograms, uint row, uint t)
      : rows(rows), shift(8 * pass.byte) {
    if constexpr (Partitions) {
      pivot = pivot_prefix<Bits>(histograms + ulong(row) * sizeof(Bits) * kDigits, sizeof(Bits), pass.kth, t % 32);
    }
  }

  uint operator()(Bits bits) const {
    const Bits key = key_of(bits, rows);
    return Partitions ? (key >= pivot) + (key > pivot) : key >> shift & (kDigits - 1);
  }
};

/// How many of the part's elements have the class `t`. A class of `kDigits` or more is not counted.
template <typename Bits, typename Classify>
uint count_in_part(const device Bits* x, Part part, threadgroup atomic_uint* counts, uint t,
                   Classify classify) {
  constexpr uint kAtOnce = 16;
  atomic_store_explicit(counts + t, 0, memory_order_relaxed);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  const auto count = [&](Bits bits) {
    const uint found = classify(bits);
    if (found < kDigits) atomic_fetch_add_explicit(counts + found, 1, memory_order_relaxed);
  };
  x += part.row_start + part.begin + t;
  long rest = part.end - part.begin;
  for (; rest >= kAtOnce * kThreads; rest -= kAtOnce * kThreads, x += kAtOnce * kThreads) {
    Bits own[kAtOnce];
    UNROLL for (uint i = 0; i < kAtOnce; ++i) own[i] = x[i * kThreads];
    UNROLL for (Bits bits : own) count(bits);
  }
  for (uint next = 0; next + t < rest; next += kThreads) count(x[next]);
  threadgroup_barrier(mem_flags::mem_threadgroup);
  return atomic_load_explicit(counts + t, memory_order_relaxed);
}

/// Adds to the histogram of `pass.byte`, for the keys whose higher bytes are the pivot's.
/// `histograms` is `[row][byte][digit]`, and starts as zeros.
template <typename Bits>
kernel void narrow_pivot(PASS_ARGUMENTS(Bits), device uint* histograms) {
  threadgroup atomic_uint counts[kDigits];
  histograms += ulong(group.y) * sizeof(Bits) * kDigits;
  const Bits prefix = pivot_prefix<Bits>(histograms, pass.byte, pass.kth, t % 32);
  const uint shift = 8 * (sizeof(Bits) - 1 - pass.byte);
  const uint count = count_in_part(x, Part(rows, pass, group), counts, t, [&](Bits bits) {
    const Bits high = key_of(bits, rows) >> shift;
    return high >> 8 == prefix ? uint(high & (kDigits - 1)) : kDigits;
  });
  if (count == 0) return;
  atomic_fetch_add_explicit(reinterpret_cast<device atomic_uint*>(histograms) + pass.byte * kDigits + t,
                            count, memory_order_relaxed);
}

/// `totals` is `[row][class][part]`, so that a row's running sum says where each one starts.
template <typename Bits, bool Partitions>
kernel void count_classes(PASS_ARGUMENTS(Bits), const device uint* histograms, device uint* totals) {
  clear_absent<3>(histograms);
  using Classes = Classifier<Bits, Partitions>;
  threadgroup atomic_uint counts[kDigits];
  const uint count = count_in_part(x, Part(rows, pass, group), counts, t, Classes(rows, pass, histograms, group.y, t));
  if (t >> Classes::kBits == 0) totals[((ulong(group.y) << Classes::kBits) + t) * pass.parts + group.x] = count;
}

/// A bit for each lane that has the same class.
template <uint ClassBits>
uint lanes_like(uint own) {
  uint alike = ~0u;
  UNROLL for (uint bit = 0; bit < ClassBits; ++bit) {
    const bool is_set = own >> bit & 1;
    alike &= uint(simd_vote::vote_t(simd_ballot(is_set))) ^ (is_set ? 0 : ~0u);
  }
  return alike;
}

/// Writes the elements to `values` and their `old_places` to `places`; any of them may be absent.
/// A tile is first put in order in threadgroup memory, so that neighbours are written together.
template <typename Bits, bool Partitions>
kernel void distribute(PASS_ARGUMENTS(Bits), const device uint* histograms, const device uint* starts,
                       const device uint* old_places, device uint* places, device Bits* values) {
  clear_absent<3>(histograms);
  clear_absent<5>(old_places, places, values);
  using Classes = Classifier<Bits, Partitions>;
  using Word = conditional_t<sizeof(Bits) == 8, ulong, uint>;
  constexpr uint kOwn = 64 / sizeof(Word), kTile = kOwn * kThreads, kLast = (1 << Classes::kBits) - 1;
  threadgroup Word staged[kTile];
  threadgroup uint counts[kSimdgroups][kDigits];
  threadgroup uint sums[kSimdgroups];
  // From a place in `staged` to that in the row, for each class.
  threadgroup uint distances[kDigits];

  const Part part(rows, pass, group);
  const Classes classify(rows, pass, histograms, group.y, t);
  const uint simdgroup = t / 32, lane = t % 32, first = simdgroup * 32 * kOwn + lane;
  uint start = t <= kLast ? starts[((ulong(group.y) << Classes::kBits) + t) * pass.parts + group.x] : 0;

  for (ulong tile = part.begin; tile < part.end; tile += kTile) {
    const uint length = min(part.end - tile, ulong(kTile));
    // Places past the end get the last class, which leaves them there.
    const auto read = [&](auto from, uint i) { return from[part.row_start + tile + min(first + 32 * i, length - 1)]; };
    Bits own[kOwn];
    UNROLL for (uint i = 0; i < kOwn; ++i) own[i] = read(x, i);
    UNROLL for (uint digit = 0; digit < kDigits; digit += 32) counts[simdgroup][digit + lane] = 0;
    // An element's class, over its rank in that among its SIMD-group's.
    uint ranks[kOwn];
    UNROLL for (uint i = 0; i < kOwn; ++i) {
      const uint found = first + 32 * i < length ? classify(own[i]) : kLast;
      const uint alike = lanes_like<Classes::kBits>(found), before = popcount(alike & ((1u << lane) - 1));
      simdgroup_barrier(mem_flags::mem_threadgroup);
      const uint earlier = counts[simdgroup][found];
      simdgroup_barrier(mem_flags::mem_threadgroup);
      if (alike >> lane == 1) counts[simdgroup][found] = earlier + before + 1;
      ranks[i] = found << 16 | (earlier + before);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    uint total = 0;
    UNROLL for (uint other = 0; other < kSimdgroups; ++other) total += counts[other][t];
    uint next = simd_prefix_exclusive_sum(total);
    if (lane == 31) sums[simdgroup] = next + total;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL for (uint other = 0; other < kSimdgroups; ++other) next += other < simdgroup ? sums[other] : 0;
    distances[t] = start - next;
    start += total;
    UNROLL for (uint other = 0; other < kSimdgroups; ++other) {
      const uint count = counts[other][t];
      counts[other][t] = next;
      next += count;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    UNROLL for (uint i = 0; i < kOwn; ++i) {
      ranks[i] = counts[simdgroup][ranks[i] >> 16] + (ranks[i] & 0xffff);
      staged[ranks[i]] = own[i];
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    uint targets[kOwn];
    UNROLL for (uint i = 0; i < kOwn; ++i) {
      const uint place = i * kThreads + t;
      const Bits bits = staged[place];
      targets[i] = distances[classify(bits)] + place;
      if (values && place < length) values[part.row_start + targets[i]] = bits;
    }
    if (!places) continue;

    uint origins[kOwn];
    UNROLL for (uint i = 0; i < kOwn; ++i) origins[i] = old_places ? read(old_places, i) : tile + first + 32 * i;
    threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL for (uint i = 0; i < kOwn; ++i) staged[ranks[i]] = origins[i];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    UNROLL for (uint i = 0; i < kOwn; ++i) {
      const uint place = i * kThreads + t;
      if (place < length) places[part.row_start + targets[i]] = staged[place];
    }
  }
}
