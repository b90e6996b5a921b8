// Products of one row on Hopper, alone or merged with their neighbours. Decoding is a chain of them,
// so each loads its first weights while the kernel before it still runs.
//
// A team of SIMD-groups lies along the depth. Each lane keeps 32 terms of the row in registers, and
// the columns stream past. Its pairs of weights are its part of a left tile, and its terms the same
// part of a transposed right one. So the diagonal of their product holds the sums.
#include "matmul.h"
#include "neighbours.h"
#include "quantized_dots.h"
#include "quantized_pairs.h"

/// What a team takes at most, as in neighbours.cpp.
constant constexpr uint kMostColumns = 64;

// These do not wait for the last kernel, unless one in the same graph writes their buffer.

inline uint4 load_words_early(const device void* place) {
  if (!__ingot_has_tensor_cores()) return *static_cast<const device uint4*>(place);
  return __builtin_bit_cast(uint4, __ingot_load_early_words(place));
}

inline uint load_short_early(const device void* place) {
  if (!__ingot_has_tensor_cores()) return *static_cast<const device ushort*>(place);
  return __ingot_load_early_short(place);
}

/// With a pitch in bytes, this is one instruction.
inline const device char* row_at(const device void* first, uint row, uint pitch) {
  return static_cast<const device char*>(first) + ulong(row) * pitch;
}

// A source of weights has a `Share` of each of `kColumns` columns in flight. That is 16 pairs, and
// they are zero past the depth. `term` says where the 8 terms of each quarter start.

template <typename T, bool IsWhole>
struct DenseWeights {
  static constant constexpr int kColumns = 2;
  using Share = array<uint4, 4>;

  bool has(int quarter) const { return IsWhole || term(quarter) < depth; }
  uint term(int quarter) const { return part * 1024 + quarter * 256 + slot * 8; }
  static uint terms_for(uint4 terms, int pair) { return terms[pair % 4]; }
  uint weights(Share share, int pair) const { return share[pair / 4][pair % 4]; }

  Share load(uint column) const {
    const device char* own = row_at(start + term(0), column, pitch);
    Share share = {};
    UNROLL for (int quarter = 0; quarter < 4; ++quarter) {
      if (has(quarter)) share[quarter] = load_words_early(own + 512 * quarter);
    }
    return share;
  }

  const device T* start;
  uint pitch, depth, part, slot;
};

template <typename T, int Group, bool IsWhole>
struct FourBitWeights {
  static constant constexpr int kColumns = 4;
  struct Share {
    uint4 codes;
    uint scale, bias;
  };

  bool has(int) const { return IsWhole || term(0) < depth; }
  uint term(int quarter) const { return block * kBlock + quarter * 8; }

  static uint terms_for(uint4 terms, int pair) {
    return as_type<uint>(ushort2(as_type<ushort2>(terms[pair % 4 / 2])[pair % 2],
                                 as_type<ushort2>(terms[pair % 4 / 2 + 2])[pair % 2]));
  }

  uint weights(Share share, int pair) const {
    return decode<T>(level, same_bytes<Codes<4, kBlock>>(share.codes), pair, as_type<T>(ushort(share.scale)),
                     as_type<T>(ushort(share.bias)));
  }

  Share load(uint column) const {
    if (!has(0)) return {};
    const uint group = block / (Group / kBlock);
    return {load_words_early(row_at(codes + 4 * block, column, pitch)),
            load_short_early(row_at(scales + group, column, group_pitch)),
            load_short_early(row_at(biases + group, column, group_pitch))};
  }

  const device uint* codes;
  const device T* scales;
  const device T* biases;
  uint pitch, group_pitch, depth, block;
  Levels<T, 4> level;
};

/// Asks for what a follower will read, if that comes from far away.
template <typename Follower>
void request(Follower, uint) {}

template <typename T>
void request(Rotated<T> then, uint member) {
  if (then.frequencies && member < then.rotation->pairs) {
    __builtin_prefetch(then.frequencies + member * then.rotation->frequency_stride);
  }
}

/// Where a thread stands among `Teams` teams of `Team` SIMD-groups, and the grid's other threadgroups.
template <int Team, int Teams>
struct Streamer {
  Streamer(uint3 group, uint3 groups, uint member)
      : group(group.x), groups(groups.x), member(member), lane(member % 32),
        team(member / 32 / Team), part(member / 32 % Team) {}

  /// In the order in which the hardware serves lanes.
  uint slot() const { return 4 * TileLane(lane).line + TileLane(lane).pair; }

  /// For each column that the threadgroup takes: which it is, and each SIMD-group's sum.
  struct alignas(16) Results {
    uint columns[kMostColumns * Teams];
    float parts[kMostColumns * Teams][Team];
  };

  /// `finish(column, sum)` stores a result, and returns it.
  template <typename T, typename Row, typename Weights, typename Follower, typename Finish>
  void multiply(Weights source, const device T* x, uint columns, Neighbours<T> neighbours,
                Follower follower, threadgroup typename Row::Memory& memory,
                threadgroup Results& results, Finish finish) const {
    constexpr int kColumns = Weights::kColumns;
    constexpr uint kThreads = 32 * Team * Teams, kRound = Teams * kColumns;
    constant Merging& merging = *neighbours.merging;
    // Tiles are dealt out among the threadgroups, so that all end at about the same time.
    const auto place_of = [&](uint index) { return (index / kColumns * groups + group) * kColumns + index % kColumns; };
    typename Weights::Share shares[kColumns];
    UNROLL for (int c = 0; c < kColumns; ++c) {
      shares[c] = source.load(min(column_at(place_of(team * kColumns + c), merging), columns - 1));
    }
    const Row input(neighbours, source.depth, member, [](const device T* place) { return load_words_early(place); });
    request(follower, member);
    UNROLL for (uint first = 0; first < kMostColumns * Teams; first += kThreads) {
      const uint index = first + member;
      if (index < kMostColumns * Teams) results.columns[index] = column_at(place_of(index), merging);
    }

    // From here on, the time counts.
    const auto row = input.values(x, memory, group);
    Packet<T, 8> packets[4];
    UNROLL for (int quarter = 0; quarter < 4; ++quarter) {
      if (source.has(quarter)) packets[quarter].load(row + source.term(quarter));
    }
    if (!Row::kHasBarrier) threadgroup_barrier(mem_flags::mem_threadgroup);
    uint terms[16];
    UNROLL for (int pair = 0; pair < 16; ++pair) {
      terms[pair] = __ingot_tile_transpose(Weights::terms_for(packets[pair / 4].bits, pair));
    }

    const TileLane own(lane);
    LOOP for (uint index = team * kColumns; place_of(index) < columns; index += kRound) {
      float totals[kColumns];
      UNROLL for (int c = 0; c < kColumns; c += 2) {
        __ingot_pair sums[2] = {};
        UNROLL for (int step = 0; step < 32; ++step) {
          const float2 left = float2(as_type<vec<T, 2>>(source.weights(shares[c + step % 2], step / 2)));
          const float2 right = float2(as_type<vec<T, 2>>(terms[step / 2]));
          thread __ingot_pair& sum = sums[step % 2];
          sum = __ingot_tile_product(left.x, left.y, right.x, right.y, sum.x, sum.y);
        }
        if (place_of(index + kRound) < columns) {
          const auto next = load_chunk<2>(results.columns + index + kRound + c);
          UNROLL for (int i = 0; i < 2; ++i) shares[c + i] = source.load(min(next.at[i], columns - 1));
        }
        UNROLL for (int i = 0; i < 2; ++i) {
          totals[c + i] = own.line / 2 != own.pair ? 0 : own.line % 2 == 0 ? sums[i].x : sums[i].y;
        }
      }
      const float total = transposed_sum<kColumns>(totals, lane);
      if (lane % (32 / kColumns) == 0) results.parts[index + lane / (32 / kColumns)][part] = total;
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    LOOP for (uint index = member; place_of(index - lane) < columns; index += kThreads) {
      const uint column = results.columns[index];
      float result = 0;
      if (column < columns) {
        UNROLL for (int i = 0; i < Team; ++i) result += results.parts[index][i];
        result = finish(column, result);
      }
      const float other = simd_shuffle_xor(result, 1);
      if (column < columns) follow(follower, merging, Paired<T>{column, index % 2 == 1, T(result), T(other)});
    }
  }

  uint group, groups, member, lane, team, part;
};

template <typename T, typename Row, typename Follower, int Team, int Teams, bool IsWhole>
kernel void streamed_dots(PRODUCT_ARGUMENTS(T), MERGED_ARGUMENTS(T)) {
  const Streamer<Team, Teams> streamer(group, groups, member);
  const DenseWeights<T, IsWhole> weights{b, uint(2 * p.b.column), p.k, streamer.part, streamer.slot()};
  threadgroup typename Row::Memory memory;
  threadgroup typename Streamer<Team, Teams>::Results results;
  streamer.template multiply<T, Row>(weights, a, p.n, neighbours, follower, memory, results, [&](uint column, float sum) {
    sum = Matrices<T>{a, b, c, out}.scaled(p, 0, column, sum);
    out[column] = T(sum);
    return sum;
  });
}

template <typename T, typename Row, typename Follower, int Team, int Teams, bool IsWhole, int Group,
          typename Scale = T, typename Index = uint>
kernel void streamed_quantized(PRODUCT_OPERANDS(T), device T* result,
                               uint3 group [[threadgroup_position_in_grid]], MERGED_ARGUMENTS(T)) {
  const Streamer<Team, Teams> streamer(group, groups, member);
  const FourBitWeights<T, Group, IsWhole> source{
      weights, scales, biases, uint(4 * layout.weight_stride), uint(2 * layout.group_stride), layout.depth,
      32 * streamer.part + streamer.slot(), Levels<T, 4>(layout.batch_rank)};
  threadgroup typename Row::Memory memory;
  threadgroup typename Streamer<Team, Teams>::Results results;
  streamer.template multiply<T, Row>(source, x, layout.columns, neighbours, follower, memory, results, [&](uint column, float sum) {
    result[column] = T(sum);
    return sum;
  });
}
