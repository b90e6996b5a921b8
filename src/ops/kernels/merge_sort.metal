// A threadgroup sorts a tile in its own memory, and then each launch merges pairs of sorted runs.
// A merge is split evenly among threadgroups and threads: each searches for how much of either run
// comes before its share of the output.
#include "sort_keys.h"

constant constexpr uint kThreads = 256;
constant constexpr uint kPerThread = 8;
constant constexpr uint kTile = kThreads * kPerThread;

/// A gap after each thread's share spreads the shares over the memory's banks.
template <typename Item>
struct Tile {
  Item get(uint index) const threadgroup { return items[index + index / kPerThread]; }
  void set(uint index, Item item) threadgroup { items[index + index / kPerThread] = item; }

  Item items[kTile + kThreads];
};

template <typename Item>
using Share = array<Item, kPerThread>;

template <typename Item>
void put_share(threadgroup Tile<Item>& tile, uint first, Share<Item> share) {
  threadgroup_barrier(mem_flags::mem_threadgroup);
  UNROLL for (uint i = 0; i < kPerThread; ++i) tile.set(first + i, share[i]);
  threadgroup_barrier(mem_flags::mem_threadgroup);
}

/// Orders each pair of items whose numbers differ in the bits of `Mask`.
template <uint Mask, typename Item>
void order_pairs(thread Share<Item>& share) {
  UNROLL for (uint i = 0; i < kPerThread; ++i) {
    if ((i ^ Mask) < i) continue;
    const Item a = share[i], b = share[i ^ Mask];
    share[i] = b < a ? b : a;
    share[i ^ Mask] = b < a ? a : b;
  }
}

/// A bitonic network that sorts each aligned run of `segment` items.
template <typename Item>
void sort_share(thread Share<Item>& share, uint segment) {
  static_assert(kPerThread == 8);
  if (segment < 2) return;
  order_pairs<1>(share);
  if (segment < 4) return;
  order_pairs<3>(share);
  order_pairs<1>(share);
  if (segment < 8) return;
  order_pairs<7>(share);
  order_pairs<2>(share);
  order_pairs<1>(share);
}

/// The share that follows the first `before` items in the merge of [begin, middle) and
/// [middle, end). The shorter run has fewer than `2 * step` items.
template <typename Item>
Share<Item> merge_share(const threadgroup Tile<Item>& tile, uint begin, uint middle, uint end,
                        uint before, uint step) {
  uint taken = before - min(before, end - middle);
  const uint most = min(before, middle - begin);
  for (; step > 0; step /= 2) {
    const uint more = taken + step;
    if (more <= most && tile.get(begin + more - 1) < tile.get(middle + before - more)) taken = more;
  }

  uint left = begin + taken, right = middle + before - taken;
  Item a = left < middle ? tile.get(left) : Item::last();
  Item b = right < end ? tile.get(right) : Item::last();
  Share<Item> share;
  UNROLL for (uint i = 0; i < kPerThread; ++i) {
    const bool from_left = a < b;
    share[i] = from_left ? a : b;
    left += from_left;
    right += !from_left;
    const uint index = from_left ? left : right;
    const Item found = tile.get(min(index, kTile - 1));
    const Item next = index < (from_left ? middle : end) ? found : Item::last();
    a = from_left ? next : a;
    b = from_left ? b : next;
  }
  return share;
}

/// Rows are padded to segments of `1 << segment_bits` items, and a tile holds several. A row that
/// is longer than a tile has `tiles_per_row` of them, and they go to `runs`; otherwise that is null.
template <typename Bits, typename Item>
kernel void sort_tiles(const device Bits* x, device uint* places, device Bits* values,
                       device Item* runs, constant Rows& rows, constant uint& tiles_per_row,
                       constant uint& segment_bits, uint2 group [[threadgroup_position_in_grid]],
                       uint thread_index [[thread_index_in_threadgroup]]) {
  clear_absent<1>(places, values, runs);
  threadgroup Tile<Item> tile;
  const uint segment = 1 << segment_bits;
  const ulong first_row = ulong(group.y) * (kTile >> segment_bits);
  const uint first_column = group.x * kTile;

  UNROLL for (uint i = 0; i < kPerThread; ++i) {
    const uint index = i * kThreads + thread_index;
    const ulong row = first_row + (index >> segment_bits);
    const uint column = first_column + (index & (segment - 1));
    const bool exists = row < rows.count && column < rows.length;
    const Bits bits = x[exists ? row * rows.length + column : 0];
    tile.set(index, exists ? Item::make(key_of(bits, rows), column) : Item::last());
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint first = thread_index * kPerThread;
  Share<Item> share;
  UNROLL for (uint i = 0; i < kPerThread; ++i) share[i] = tile.get(first + i);
  sort_share(share, segment);
  for (uint run = kPerThread;; run *= 2) {
    put_share(tile, first, share);
    if (run >= segment) break;
    const uint begin = first & ~(2 * run - 1);
    share = merge_share(tile, begin, begin + run, begin + 2 * run, first - begin, run);
  }

  for (uint index = thread_index; index < kTile; index += kThreads) {
    const ulong row = first_row + (index >> segment_bits);
    const uint column = index & (segment - 1);
    if (runs != nullptr) {
      runs[(row * tiles_per_row + group.x) * kTile + index] = tile.get(index);
    } else if (row < rows.count && column < rows.length) {
      write_result(x, places, values, row * rows.length, column, tile.get(index).place());
    }
  }
}

/// How many of `left` are among the first `before` items of the merge. Each lane tries a different
/// count, since the time goes in waiting for device memory.
template <typename Item>
long count_from_left(const device Item* left, long left_count, long right_count, long before,
                     uint lane) {
  long taken = max(before - right_count, 0L);
  long most = min(before, left_count);
  while (taken < most) {
    const long step = (most - taken + 31) / 32;
    const long more = taken + (lane + 1) * step;
    bool fits = false;
    if (more <= most) fits = Item(left[more - 1]) < Item(left[left_count + before - more]);
    taken += simd_sum(uint(fits)) * step;
    most = min(most, taken + step - 1);
  }
  return taken;
}

/// Merges pairs of runs of `run_tiles` tiles into `merged`, or into the result if that is null.
template <typename Bits, typename Item>
kernel void merge_runs(const device Bits* x, device uint* places, device Bits* values,
                       device Item* merged, constant Rows& rows, constant uint& tiles_per_row,
                       const device Item* runs, constant uint& run_tiles,
                       uint2 group [[threadgroup_position_in_grid]],
                       uint thread_index [[thread_index_in_threadgroup]],
                       uint simdgroup [[simdgroup_index_in_threadgroup]],
                       uint lane [[thread_index_in_simdgroup]]) {
  clear_absent<1>(places, values, merged);
  threadgroup Tile<Item> tile;
  threadgroup long taken[2];
  const ulong row_tiles = ulong(group.y) * tiles_per_row;
  const uint first_tile = group.x & ~(2 * run_tiles - 1);
  const long pair_count = long(min(2 * run_tiles, tiles_per_row - first_tile)) * kTile;
  const long left_count = min(long(run_tiles) * kTile, pair_count);
  const long before = long(group.x - first_tile) * kTile;
  const device Item* left = runs + (row_tiles + first_tile) * kTile;

  if (simdgroup < 2) {
    const long count = count_from_left(left, left_count, pair_count - left_count,
                                       before + simdgroup * kTile, lane);
    if (lane == 0) taken[simdgroup] = count;
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint middle = taken[1] - taken[0];
  const long left_start = taken[0], right_start = left_count + before - taken[1];
  UNROLL for (uint i = 0; i < kPerThread; ++i) {
    const uint index = i * kThreads + thread_index;
    tile.set(index, left[(index < middle ? left_start : right_start) + index]);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  const uint first = thread_index * kPerThread;
  put_share(tile, first, merge_share(tile, 0, middle, kTile, first, kTile / 2));

  for (uint index = thread_index; index < kTile; index += kThreads) {
    const uint column = group.x * kTile + index;
    if (merged != nullptr) {
      merged[row_tiles * kTile + column] = tile.get(index);
    } else if (column < rows.length) {
      write_result(x, places, values, group.y * rows.length, column, tile.get(index).place());
    }
  }
}
