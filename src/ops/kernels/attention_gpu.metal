// Attention for GPUs.
#include "attention_tiles.h"

template <typename Piece, typename Work>
array<Piece, Piece::kCount> load_pieces(thread const Work& task, TileLane lane, int first) {
  array<Piece, Piece::kCount> pieces;
  UNROLL for (int i = 0; i < Piece::kCount; ++i) {
    pieces[i] = Piece::deal(Piece::load(task, lane, first, i));
  }
  return pieces;
}

/// For few rows, where reading the keys is all that counts. The SIMD-groups share 8 rows and take
/// turns at the keys, which go from device memory straight to registers.
template <typename T, int D, int V, bool Packed, int KeyTiles, int Simdgroups>
kernel void attention_streamed(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                               uint thread_index [[thread_index_in_threadgroup]],
                               uint simdgroup [[simdgroup_index_in_threadgroup]],
                               uint lane [[thread_index_in_simdgroup]]) {
  clear_absent_operands(operands);
  using Tiles = TileAttention<T, D, V, Packed, 1, KeyTiles>;
  const Task<T, D, V, Packed> task(operands, place, 8, Tiles::kKeys);
  Tiles tiles(task, 0, TileLane(lane));
  for (int first = task.begin + simdgroup * Tiles::kKeys; first < task.end;
       first += Simdgroups * Tiles::kKeys) {
    const auto keys = load_pieces<typename Tiles::KeyPiece>(task, tiles.lane, first);
    const auto values = load_pieces<typename Tiles::ValuePiece>(task, tiles.lane, first);
    tiles.accumulate(tiles.weigh(task, keys, first), values);
  }

  threadgroup float2 softmaxes[8][Simdgroups];
  threadgroup float sums[Simdgroups][8][Tiles::kValueFeatures + 1];
  UNROLL for (int e = 0; e < 2; ++e) {
    const int r = tiles.row_index(0, e);
    const Softmax own = tiles.gather(0, e);
    if (tiles.lane.line == 0) softmaxes[r][simdgroup] = float2(own.top, own.total);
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

/// Shares a block's pieces among SIMD-groups. Each loads some into registers, while the last block
/// is multiplied, and then deals them into threadgroup memory, from where all read finished tiles.
template <typename Piece, int Simdgroups>
struct Stage {
  static constant constexpr int kTurns = blocks_of(Piece::kCount, Simdgroups);
  static constant constexpr int kParts = sizeof(Piece) / sizeof(uint4);
  using Words = array<uint4, kParts>;
  using Memory = uint4[Piece::kCount][kParts][32];

  threadgroup Memory& memory;
  TileLane lane;
  uint simdgroup;
  typename Piece::Loaded held[kTurns];

  /// In the order in which NVIDIA's hardware serves lanes, so that their banks differ.
  int slot() const { return 4 * lane.line + lane.pair; }

  template <typename Visitor>
  void for_each_turn(Visitor visit) {
    UNROLL for (int turn = 0; turn < kTurns; ++turn) {
      const uint index = simdgroup % Simdgroups * kTurns + turn;
      if (Piece::kCount % Simdgroups == 0 || index < Piece::kCount) visit(turn, index);
    }
  }

  template <typename Work>
  void fetch(thread const Work& task, int first) {
    for_each_turn([&](int turn, uint index) { held[turn] = Piece::load(task, lane, first, index); });
  }

  void publish() {
    for_each_turn([&](int turn, uint index) {
      const Words dealt = same_bytes<Words>(Piece::deal(held[turn]));
      UNROLL for (int part = 0; part < kParts; ++part) memory[index][part][slot()] = dealt[part];
    });
  }

  Piece operator[](int index) const {
    Words words;
    UNROLL for (int part = 0; part < kParts; ++part) words[part] = memory[index][part][slot()];
    return same_bytes<Piece>(words);
  }
};

/// For many rows. Each SIMD-group has its own, and all share the keys through threadgroup memory.
template <typename T, int D, int V, bool Packed, int RowTiles, int KeyTiles, int Simdgroups>
kernel void attention_tiled(Operands<T> operands, uint3 place [[threadgroup_position_in_grid]],
                            uint simdgroup [[simdgroup_index_in_threadgroup]],
                            uint lane [[thread_index_in_simdgroup]]) {
  clear_absent_operands(operands);
  using Tiles = TileAttention<T, D, V, Packed, RowTiles, KeyTiles>;
  using Keys = Stage<typename Tiles::KeyPiece, Simdgroups>;
  using Values = Stage<typename Tiles::ValuePiece, Simdgroups>;
  constexpr int kRows = 8 * RowTiles;
  const Task<T, D, V, Packed> task(operands, place, kRows * Simdgroups, Tiles::kKeys);
  Tiles tiles(task, kRows * simdgroup, TileLane(lane));
  const bool has_rows = task.row(tiles.first_row).exists;
  const int own_end = has_rows ? task.row(tiles.first_row + kRows - 1).end : 0;
  threadgroup typename Keys::Memory key_memory;
  threadgroup typename Values::Memory value_memory;
  Keys keys = {key_memory, tiles.lane, simdgroup};
  Values values = {value_memory, tiles.lane, simdgroup};
  const auto fetch = [&](int first) {
    if (first >= task.end) return;
    keys.fetch(task, first);
    values.fetch(task, first);
  };

  fetch(task.begin);
  for (int first = task.begin; first < task.end; first += Tiles::kKeys) {
    threadgroup_barrier(mem_flags::mem_threadgroup);
    keys.publish();
    values.publish();
    threadgroup_barrier(mem_flags::mem_threadgroup);
    fetch(first + Tiles::kKeys);
    if (first < own_end) tiles.accumulate(tiles.weigh(task, keys, first), values);
  }

  Tiles::for_each_column([&](int r, int e) {
    const Softmax softmax = tiles.gather(r, e);
    const auto row = task.row(tiles.row_index(r, e));
    if (!row.exists) return;
    const float factor = task.finish(row, softmax, tiles.lane.line == 0);
    UNROLL for (int c = 0; c < Tiles::kValueChunks; ++c) {
      task.write(row, tiles.value_feature(c), tiles.result(r, e, c, factor));
    }
  });
}
