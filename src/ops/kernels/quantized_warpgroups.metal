// x times transposed weights, for many rows of x on Hopper. Each lane decodes its blocks of weights
// straight into a left factor in registers, and the rows of x are the right factor.
//
// Rows are numbered across the batch. If they use several matrices, they are first sorted by
// matrix, and cut into *tiles* that each use one.
#include "quantized_pairs.h"

/// The four lanes that share a column take a block each.
constant constexpr int kStep = 4 * kBlock;

struct Tile {
  uint matrix, first, count;
};

/// One threadgroup writes each row's number to its place in `order`, and fills all of `tiles`.
template <typename Scale, typename Index, int Rows, int MostMatrices, int Threads>
kernel void sort_rows(PRODUCT_OPERANDS(uchar), device uint* order, device Tile* tiles,
                      constant uint& rows, constant uint& tile_count,
                      uint t [[thread_index_in_threadgroup]]) {
  threadgroup atomic_uint places[MostMatrices];
  // The time goes into waiting for indices, so a thread asks for several at once.
  const auto take_places = [&](auto use) {
    constexpr uint kAtOnce = 8;
    for (uint first = t; first < rows; first += kAtOnce * Threads) {
      long matrices[kAtOnce];
      UNROLL for (uint i = 0; i < kAtOnce; ++i) {
        const uint row = min(first + i * Threads, rows - 1);
        matrices[i] = offsets_in(batch_walk, layout.batch_rank, row / layout.rows).y;
      }
      if (indices) {
        UNROLL for (thread long& matrix : matrices) matrix = picked_matrix(indices[matrix], layout.matrices);
      }
      UNROLL for (uint i = 0; i < kAtOnce; ++i) {
        const uint row = first + i * Threads;
        if (row < rows) use(row, atomic_fetch_add_explicit(places + matrices[i], 1, memory_order_relaxed));
      }
    }
  };
  for (uint matrix = t; matrix < layout.matrices; matrix += Threads) {
    atomic_store_explicit(places + matrix, 0, memory_order_relaxed);
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  take_places([](uint, uint) {});
  threadgroup_barrier(mem_flags::mem_threadgroup);

  if (t < 32) {
    uint rows_before = 0, tiles_before = 0;
    for (uint matrix = t; matrix - t < layout.matrices; matrix += 32) {
      const bool exists = matrix < layout.matrices;
      const uint count = exists ? atomic_load_explicit(places + matrix, memory_order_relaxed) : 0;
      const uint own_tiles = (count + Rows - 1) / Rows;
      const uint first = rows_before + simd_prefix_exclusive_sum(count);
      device Tile* own = tiles + tiles_before + simd_prefix_exclusive_sum(own_tiles);
      rows_before += simd_sum(count);
      tiles_before += simd_sum(own_tiles);
      if (exists) atomic_store_explicit(places + matrix, first, memory_order_relaxed);
      for (uint done = 0; done < count; done += Rows) {
        *own++ = {matrix, first + done, min(count - done, uint(Rows))};
      }
    }
    for (uint tile = tiles_before + t; tile < tile_count; tile += 32) tiles[tile] = {};
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);
  take_places([&](uint row, uint place) { order[place] = row; });
}

/// Copies the rows in that order, as `[step][row][term]` with zeros after their ends. A thread writes
/// one run, which has a pair of terms for each of four lanes, as `decode` gives the weights.
template <typename T, typename Scale, typename Index>
kernel void arrange_rows(PRODUCT_OPERANDS(T), const device uint* order, device uint4* arranged,
                         constant uint& rows, constant uint& steps,
                         uint2 position [[thread_position_in_grid]]) {
  const uint step = position.x / 16, run = position.x % 16;
  if (step >= steps) return;
  const uint row = order ? order[position.y] : position.y;
  x += offsets_in(batch_walk, layout.batch_rank, row / layout.rows).x +
       row % layout.rows * layout.x_stride;
  uint4 pairs = 0;
  UNROLL for (uint lane = 0; lane < 4; ++lane) {
    const uint term = step * kStep + lane * kBlock + first_of_pair(run);
    if (term < layout.depth) pairs[lane] = as_type<uint>(vec<T, 2>(x[term], x[term + 4]));
  }
  arranged[(ulong(step) * rows + position.y) * 16 + run] = pairs;
}

/// The grid counts strips of columns, tiles, and slices of the depth of `steps` each. With several
/// slices the sums go to `partial`, for `add_slices`.
template <typename T, typename Scale, typename Index, int Bits, int Group, int Rows, int Warpgroups,
          uint Stages>
kernel void quantized_by_warpgroups(PRODUCT_OPERANDS(T), const device uint* order,
                                    const device Tile* tiles, device T* result,
                                    device float* partial, constant uint& rows, constant uint& steps,
                                    uint3 place [[threadgroup_position_in_grid]],
                                    uint3 grid [[threadgroups_per_grid]],
                                    uint simdgroup [[simdgroup_index_in_threadgroup]],
                                    uint lane [[thread_index_in_simdgroup]]) {
  using Inputs = wg::block<T, Rows, kStep>;
  constexpr int kThreads = Warpgroups * wg::threads;
  // The products of one step are still running at the next one's barrier.
  constexpr uint kLead = Stages - 2;
  // How many steps' weights are on their way to the second-level cache.
  constexpr uint kRequested = 4;
  const Tile tile = tiles ? tiles[place.y]
                          : Tile{0, place.y * Rows, min(rows - place.y * Rows, uint(Rows))};
  if (tile.count == 0) return;

  const TileLane own(lane);
  const uint first_step = place.z * steps;
  const uint column = (place.x * Warpgroups * wg::groups + simdgroup) * 16 + 2 * own.line;
  const long2 start = offsets_in(matrix_walk, layout.matrix_rank, tile.matrix);
  const BlockReader<Scale, Bits, Group, 2> reader(weights + start.x, scales + start.y,
                                                  biases + start.y, layout,
                                                  [&](uint i) { return column + i; });
  const auto block_at = [&](uint step, uint block) {
    return min(4 * (first_step + step) + block, layout.depth / kBlock - 1);
  };
  // Each of a column's four lanes asks for one step.
  const auto request = [&](uint step) {
    const uint block = block_at(step + own.pair, 0);
    UNROLL for (int c = 0; c < 2; ++c) {
      __builtin_prefetch(reader.rows[c] + block);
      __builtin_prefetch((own.pair < 2 ? reader.scales : reader.biases) + reader.groups[c] + block / (Group / kBlock));
    }
  };
  auto next = reader[block_at(0, own.pair)];
  request(0);

  const int own_row = wg::own_row<kThreads>(), own_rows = tile.count - own_row;
  x += (ulong(first_step) * rows + tile.first + own_row) * kStep + wg::own_column();
  char* const workspace = (char*)__ingot_workspace(Stages * Inputs::bytes);
  const auto inputs_of = [&](uint step) { return Inputs{workspace, step % Stages * Inputs::bytes}; };
  const auto fetch = [&](uint step) {
    if (step >= steps) return;
    const device T* from = x + ulong(step) * rows * kStep;
    inputs_of(step).template for_each_run<kThreads>([&](auto to, int down, int right) {
      wg::copy_ahead(to, from + down * kStep + right, down < own_rows ? 16 : 0);
    });
  };
  LOOP for (uint step = 0; step < kLead; ++step) {
    if (step > 0) wg::end_copies();
    fetch(step);
  }

  const Levels<Scale, Bits> level(layout.batch_rank);
  float sums[Rows / 2] = {};
  wg::begin(sums);
  // One half of a step is decoded while the other is multiplied.
  wg::held_factor<T> halves[2][4];
  LOOP for (uint step = 0; step < steps; ++step) {
    const auto blocks = next;
    UNROLL for (uint part = 0; part < 2; ++part) {
      UNROLL for (int i = 0; i < 16; ++i) {
        const int c = i / 2 % 2;
        halves[part][i / 4].tiles[i % 4] = decode<T>(level, blocks.codes[c], 8 * part + i / 4 * 2 + i % 2,
                                                     blocks.scales[c], blocks.biases[c]);
      }
      if (part == 0) {
        wg::share_copies<kLead - 1>();
        next = reader[block_at(step + 1, own.pair)];
        fetch(step + kLead);
        if (step % kRequested == 0) request(step + kRequested);
      }
      wg::begin(halves[part]);
      UNROLL for (int i = 0; i < 4; ++i) {
        wg::multiply<Rows>(sums, halves[part][i],
                           wg::factor_of<true>(inputs_of(step), 0, 64 * part + 16 * i));
      }
      wg::commit();
      wg::await<1>();
    }
  }
  wg::await<0>(sums);

  // A lane has two neighbouring columns of every fourth pair of rows.
  uint places[Rows / 4];
  const auto index_of = [&](uint i) { return i / 2 * 8 + 2 * own.pair + i % 2; };
  UNROLL for (uint i = 0; i < Rows / 4; ++i) places[i] = tile.first + min(index_of(i), tile.count - 1);
  if (order) {
    UNROLL for (thread uint& row : places) row = order[row];
  }
  if (column >= layout.columns) return;
  const auto write = [&](auto target, auto store) {
    target += ulong(place.z) * layout.columns + column;
    const ulong pitch = ulong(grid.z) * layout.columns;
    UNROLL for (uint i = 0; i < Rows / 4; ++i) {
      const uint sum = i / 4 * 8 + i % 4;
      if (index_of(i) < tile.count) store(target + places[i] * pitch, sums[sum], sums[sum + 4]);
    }
  };
  const auto store_each = [&](auto to, float first, float second) {
    using Element = remove_addrspace_t<remove_reference_t<decltype(*to)>>;
    to[0] = Element(first);
    if (column + 1 < layout.columns) to[1] = Element(second);
  };
  if (partial) return write(partial, store_each);
  if (layout.columns % 2 != 0) return write(result, store_each);
  write(result, [](device T* to, float first, float second) {
    *reinterpret_cast<device uint*>(to) = wg::pair_of<T>(first, second);
  });
}
