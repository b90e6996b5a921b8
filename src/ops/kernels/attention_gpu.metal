// Attention for GPUs.
#include "attention_tiles.h"

/// For few rows, where reading the keys is all that counts. The SIMD-groups share 8 rows and take
/// turns at the keys, which go from device memory straight to registers.
template <typename T, int D, int V, bool Packed, int KeyTiles, int Simdgroups>
kernel void attention_streamed(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                               uint thread_index [[thread_index_in_threadgroup]],
                               uint simdgroup [[simdgroup_index_in_threadgroup]],
                               uint lane [[thread_index_in_simdgroup]]) {
  using Tiles = TileAttention<T, D, V, Packed, 1, KeyTiles>;
  const Task<T, D, V, Packed> task(operands, place, 8, Tiles::kKeys);
  Tiles tiles(task, 0, lane);
  for (int first = task.begin + simdgroup * Tiles::kKeys; first < task.end;
       first += Simdgroups * Tiles::kKeys) {
    const auto keys = tiles.load_keys(task.keys(), first, task.end - 1);
    const auto values = tiles.load_values(task.values(), first, task.end - 1);
    tiles.accumulate(tiles.weigh(task, keys, first), values);
  }

  threadgroup float2 softmaxes[8][Simdgroups];
  threadgroup float sums[Simdgroups][8][Tiles::kValueFeatures + 1];
  UNROLL for (int e = 0; e < 2; ++e) {
    const int r = tiles.row_index(0, e);
    const Softmax own = tiles.gather(0, e);
    if (tiles.line == 0) softmaxes[r][simdgroup] = float2(own.top, own.total);
    if (!task.row(r).exists) continue;
    UNROLL for (int c = 0; c < Tiles::kValueChunks; ++c) {
      const auto features = tiles.result(0, e, c, 1);
      UNROLL for (int i = 0; i < Tiles::kValueWidth; ++i) {
        sums[simdgroup][r][tiles.value_feature(c) + i] = features.at[i];
      }
    }
  }
  threadgroup_barrier(mem_flags::mem_threadgroup);

  for (int i = thread_index; i < min(task.rows - task.first_row, 8) * V; i += 32 * Simdgroups) {
    const int r = i / V, feature = i % V;
    Softmax softmax;
    float sum = 0;
    UNROLL for (int s = 0; s < Simdgroups; ++s) softmax.top = max(softmax.top, softmaxes[r][s].x);
    UNROLL for (int s = 0; s < Simdgroups; ++s) {
      const float weight = softmax.weight(softmaxes[r][s].x);
      softmax.total = fma(weight, softmaxes[r][s].y, softmax.total);
      sum = fma(weight, sums[s][r][feature], sum);
    }
    const auto row = task.row(r);
    task.write(row, feature, Chunk<float, 1>{sum * task.finish(row, softmax, feature == 0)});
  }
}

/// Rows in threadgroup memory.
template <typename T, int Stride>
struct Staged {
  threadgroup T* first;

  template <int Width>
  threadgroup Chunk<T, Width>& load(int row, int feature) const {
    return *reinterpret_cast<threadgroup Chunk<T, Width>*>(first + row * Stride + feature);
  }
};

/// Carries a block of rows to threadgroup memory through registers, so that the next one is on its
/// way while this one is multiplied.
template <typename T, int Rows, int Size, int Threads>
struct Carrier {
  static constant constexpr int kWidth = 16 / sizeof(T), kRowChunks = Size / kWidth;
  static constant constexpr int kChunks = Rows * kRowChunks, kTurns = blocks_of(kChunks, Threads);
  uint slot;
  Chunk<T, kWidth> chunks[kTurns];

  template <typename Source>
  void fetch(Source source, int first, int last) {
    UNROLL for (int turn = 0; turn < kTurns; ++turn) {
      const uint i = turn * Threads + slot % Threads;
      if (i >= kChunks) break;
      chunks[turn] = source.template load<kWidth>(min(first + int(i / kRowChunks), last),
                                                  i % kRowChunks * kWidth);
    }
  }

  template <typename Target>
  void publish(Target target) const {
    UNROLL for (int turn = 0; turn < kTurns; ++turn) {
      const uint i = turn * Threads + slot % Threads;
      if (i >= kChunks) break;
      target.template load<kWidth>(i / kRowChunks, i % kRowChunks * kWidth) = chunks[turn];
    }
  }
};

/// For many rows. Each SIMD-group has its own, and all share the keys through threadgroup memory.
template <typename T, int D, int V, bool Packed, int RowTiles, int KeyTiles, int Simdgroups>
kernel void attention_tiled(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                            uint simdgroup [[simdgroup_index_in_threadgroup]],
                            uint lane [[thread_index_in_simdgroup]]) {
  using Tiles = TileAttention<T, D, V, Packed, RowTiles, KeyTiles>;
  constexpr int kKeys = Tiles::kKeys, kWidth = Tiles::kKeyWidth;
  // With these strides, the chunks that eight lanes read at once lie in different banks.
  constexpr int kKeyStride = (Tiles::kKeyChunks | 1) * 4 * kWidth;
  constexpr int kValueStride = Tiles::kValueFeatures + kWidth;
  threadgroup Chunk<T, kWidth> key_block[kKeys * kKeyStride / kWidth];
  threadgroup Chunk<T, kWidth> value_block[kKeys * kValueStride / kWidth];
  const Staged<T, kKeyStride> keys = {key_block[0].at};
  const Staged<T, kValueStride> values = {value_block[0].at};

  const Task<T, D, V, Packed> task(operands, place, 8 * RowTiles * Simdgroups, kKeys);
  Tiles tiles(task, 8 * RowTiles * simdgroup, lane);
  const int own_end = task.row(tiles.first_row).exists
                          ? task.row(tiles.first_row + 8 * RowTiles - 1).end
                          : 0;
  Carrier<T, kKeys, Tiles::kKeyFeatures, 32 * Simdgroups> next_keys;
  Carrier<T, kKeys, Tiles::kValueFeatures, 32 * Simdgroups> next_values;
  next_keys.slot = next_values.slot = 32 * simdgroup + 4 * tiles.line + tiles.pair;
  const auto fetch = [&](int first) {
    if (first >= task.end) return;
    next_keys.fetch(task.keys(), first, task.end - 1);
    next_values.fetch(task.values(), first, task.end - 1);
  };

  fetch(task.begin);
  for (int first = task.begin; first < task.end; first += kKeys) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    next_keys.publish(keys);
    next_values.publish(values);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    fetch(first + kKeys);
    if (first >= own_end) continue;
    const auto weights = tiles.weigh(task, tiles.load_keys(keys, 0, kKeys - 1), first);
    tiles.accumulate(weights, tiles.load_values(values, 0, kKeys - 1));
  }

  Tiles::for_each_column([&](int r, int e) {
    const Softmax softmax = tiles.gather(r, e);
    const auto row = task.row(tiles.row_index(r, e));
    if (!row.exists) return;
    const float factor = task.finish(row, softmax, tiles.line == 0);
    UNROLL for (int c = 0; c < Tiles::kValueChunks; ++c) {
      task.write(row, tiles.value_feature(c), tiles.result(r, e, c, factor));
    }
  });
}
