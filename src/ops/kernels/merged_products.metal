// Products of one row on a GPU, merged with their neighbours. They sum as `dot_products` and
// `quantized_matvec` do. A threadgroup takes several tiles in turn, which share its norm.
#include "matmul.h"
#include "neighbours.h"
#include "quantized_dots.h"

constant constexpr int kSimdgroups = 4;

struct LoadWords {
  uint4 operator()(const device void* place) const { return *static_cast<const device uint4*>(place); }
};

template <typename T, typename Row, typename Follower, int Loads, int Team>
kernel void merged_dots(PRODUCT_ARGUMENTS(T), MERGED_ARGUMENTS(T)) {
  constexpr uint kWidth = 2 * kSimdgroups / Team;
  Matrices<T> x{a, b, c, out};
  clear_absent<2>(x.c);
  constant Merging& merging = *neighbours.merging;
  threadgroup typename Row::Memory memory;
  const auto row = Row(neighbours, p.k, member, LoadWords()).values(a, memory, group.x);

  // Tiles use the halves in turn, so that one barrier is enough for each.
  threadgroup float parts[2][Team][2];
  LOOP for (uint tile = group.x, side = 0; tile * kWidth < p.n; tile += groups.x, side ^= 1) {
    const uint first = tile * kWidth + simdgroup / Team * 2;
    Dots<T, 1, 2, 16 / sizeof(T), remove_const_t<decltype(row)>> dots;
    dots.rows[0] = row;
    UNROLL for (uint j = 0; j < 2; ++j) {
      dots.columns[j] = b + min(column_at(first + j, merging), p.n - 1) * p.b.column;
    }
    dots.template add_all<Loads, 32 * Team>(member % (32 * Team), p.k);

    float sum = lane % 2 == 0 ? dots.sums[0][0] : dots.sums[0][1];
    if constexpr (Team > 1) {
      if (lane < 2) parts[side][simdgroup][lane] = sum;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      sum = 0;
      UNROLL for (int part = 0; part < Team; ++part) sum += parts[side][part][lane % 2];
    }
    const uint column = column_at(first + lane % 2, merging);
    const bool stores = member % (32 * Team) < 2 && column < p.n;
    const float own = stores ? x.scaled(p, 0, column, sum) : 0, other = simd_shuffle_xor(own, 1);
    if (stores) {
      out[column] = T(own);
      follow(follower, merging, Paired<T>{column, lane == 1, T(own), T(other)});
    }
  }
}

template <typename T, typename Row, typename Follower, typename Scale, int Bits, int Group,
          int Columns, typename Index = uint>
kernel void merged_quantized(PRODUCT_OPERANDS(T), device T* result, constant uint& split_log2,
                             uint3 group [[threadgroup_position_in_grid]], MERGED_ARGUMENTS(T)) {
  constexpr uint kCopies = 32 / Columns;
  clear_absent<3>(biases);
  constant Merging& merging = *neighbours.merging;
  const uint blocks = layout.depth / kBlock, width = Columns * kSimdgroups >> split_log2;
  threadgroup typename Row::Memory memory;
  const auto row = Row(neighbours, layout.depth, member, LoadWords()).values(x, memory, group.x);

  const Levels<Scale, Bits> level(split_log2);
  const Split<kSimdgroups> split{split_log2, simdgroup};
  threadgroup float exchange[2][kSimdgroups * 32];
  LOOP for (uint tile = group.x, side = 0; tile * width < layout.columns;
            tile += groups.x, side ^= 1) {
    const uint first = split.team(tile) * Columns;
    const BlockReader<Scale, Bits, Group, Columns> reader(
        weights, scales, biases, layout, [&](uint i) { return column_at(first + i, merging); });
    float totals[Columns] = {};
    LOOP for (uint block = split.share() * 32 + lane; block < blocks; block += 32 << split_log2) {
      add_block<1>(totals, level, reader[block], [&](uint) { return row + block * kBlock; });
    }

    float total = transposed_sum<Columns>(totals, lane);
    const bool leads = split.template gather<1>(&total, exchange[side], lane);
    const uint place = first + lane / kCopies, column = column_at(place, merging);
    const float own = total * level.kUnit, other = simd_shuffle_xor(own, kCopies);
    if (leads && lane % kCopies == 0 && column < layout.columns) {
      result[column] = T(own);
      follow(follower, merging, Paired<T>{column, place % 2 == 1, T(own), T(other)});
    }
  }
}
