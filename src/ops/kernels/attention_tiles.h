// One SIMD-group's attention on 8 x 8 tiles. Both products are transposed, K Q^T and then V^T P^T,
// so that keys and values are left factors, which tensor cores take as they lie in registers, and
// a row of the problem is a column of every tile. Features may be summed and produced in any
// order, so each lane loads a whole chunk of them and deals it out to several tiles.
#pragma once

#include "attention.h"

/// The bits of a lane's number that choose its row in a tile.
constant constexpr ushort kLineBits[] = {2, 4, 16};

template <typename T, int D, int V, bool Packed, int RowTiles, int KeyTiles>
struct TileAttention {
  using Tile = simdgroup_matrix<T, 8, 8>;
  using Work = Task<T, D, V, Packed>;

  static constant constexpr int kKeys = 8 * KeyTiles;
  /// The four lanes of a tile's row read a key, and the eight of its column read a value.
  static constant constexpr int kKeyWidth = 16 / sizeof(T);
  static constant constexpr int kValueWidth = V % 64 == 0 ? kKeyWidth : 4;
  static constant constexpr int kKeyChunks = blocks_of(D, 4 * kKeyWidth);
  static constant constexpr int kValueChunks = blocks_of(V, 8 * kValueWidth);
  static constant constexpr int kKeyFeatures = kKeyChunks * 4 * kKeyWidth;
  static constant constexpr int kValueFeatures = kValueChunks * 8 * kValueWidth;
  /// How far a logit may pass `top` before the sums are rescaled. Weights must fit a half.
  static constant constexpr float kSlack = 6;

  struct Keys {
    Chunk<T, kKeyWidth> at[kKeyChunks][KeyTiles];
  };
  struct Values {
    Chunk<T, kValueWidth> at[KeyTiles][kValueChunks][2];
  };
  struct Weights {
    Tile at[KeyTiles][RowTiles];
  };

  /// This lane holds the columns `2 * pair` and `2 * pair + 1` of the row `line` of a tile.
  int line, pair;
  int first_row;
  Tile queries[kKeyChunks][kKeyWidth / 2][RowTiles];
  simdgroup_float8x8 sums[RowTiles][kValueChunks][kValueWidth];
  /// Until `gather`, each total covers only this lane's keys.
  Softmax softmax[RowTiles][2];

  TileAttention(thread const Work& task, int first_row, uint lane)
      : line((lane >> 2 & 4) | (lane >> 1 & 3)),
        pair((lane >> 2 & 2) | (lane & 1)),
        first_row(first_row) {
    UNROLL for (int r = 0; r < RowTiles; ++r) {
      UNROLL for (int e = 0; e < 2; ++e) {
        const auto row = task.row(row_index(r, e));
        UNROLL for (int c = 0; c < kKeyChunks; ++c) {
          const auto chunk = task.queries(row.head).template load<kKeyWidth>(
              row.query, (4 * c + line / 2) * kKeyWidth);
          UNROLL for (int i = 0; i < kKeyWidth / 2; ++i) {
            const T even = chunk.at[2 * i], odd = chunk.at[2 * i + 1];
            queries[c][i][r].thread_elements()[e] = line % 2 ? odd : even;
          }
        }
        for_each_sum(r, [&](thread simdgroup_float8x8& sum) { sum.thread_elements()[e] = 0; });
      }
    }
  }

  int row_index(int tile, int element) const { return first_row + 8 * tile + 2 * pair + element; }
  int value_feature(int chunk) const { return (8 * chunk + line) * kValueWidth; }

  template <typename Visitor>
  void for_each_sum(int tile, Visitor visit) {
    UNROLL for (int c = 0; c < kValueChunks; ++c) {
      UNROLL for (int i = 0; i < kValueWidth; ++i) visit(sums[tile][c][i]);
    }
  }

  /// Keys after `last` repeat it.
  template <typename Source>
  Keys load_keys(Source source, int first, int last) const {
    Keys keys;
    UNROLL for (int c = 0; c < kKeyChunks; ++c) {
      UNROLL for (int k = 0; k < KeyTiles; ++k) {
        keys.at[c][k] = source.template load<kKeyWidth>(min(first + 8 * k + line, last),
                                                        (4 * c + pair) * kKeyWidth);
      }
    }
    return keys;
  }

  template <typename Source>
  Values load_values(Source source, int first, int last) const {
    Values values;
    UNROLL for (int k = 0; k < KeyTiles; ++k) {
      UNROLL for (int c = 0; c < kValueChunks; ++c) {
        UNROLL for (int e = 0; e < 2; ++e) {
          values.at[k][c][e] = source.template load<kValueWidth>(
              min(first + 8 * k + 2 * pair + e, last), value_feature(c));
        }
      }
    }
    return values;
  }

  /// Takes the keys from `first` on into the softmax.
  Weights weigh(thread const Work& task, thread const Keys& keys, int first) {
    simdgroup_float8x8 products[KeyTiles][RowTiles] = {};
    UNROLL for (int c = 0; c < kKeyChunks; ++c) {
      UNROLL for (int i = 0; i < kKeyWidth / 2; ++i) {
        UNROLL for (int k = 0; k < KeyTiles; ++k) {
          const Tile left = tile_of(keys.at[c][k].at[2 * i], keys.at[c][k].at[2 * i + 1]);
          UNROLL for (int r = 0; r < RowTiles; ++r) {
            simdgroup_multiply_accumulate(products[k][r], left, queries[c][i][r], products[k][r]);
          }
        }
      }
    }

    // A logit is `scale * scores`.
    float scores[RowTiles][2][KeyTiles];
    float scale = task.scale();
    for_each_column([&](int r, int e) {
      UNROLL for (int k = 0; k < KeyTiles; ++k) scores[r][e][k] = products[k][r].thread_elements()[e];
    });
    if (first + kKeys > task.plain_end) {
      scale = 1;
      for_each_column([&](int r, int e) {
        const auto row = task.row(row_index(r, e));
        UNROLL for (int k = 0; k < KeyTiles; ++k) {
          scores[r][e][k] = task.logit(row, first + 8 * k + line, scores[r][e][k]);
        }
      });
    }
    follow_top(scores, scale);

    Weights weights;
    for_each_column([&](int r, int e) {
      UNROLL for (int k = 0; k < KeyTiles; ++k) {
        const float weight = fast::exp2(fma(scores[r][e][k], scale, -softmax[r][e].top));
        softmax[r][e].total += weight;
        weights.at[k][r].thread_elements()[e] = T(weight);
      }
    });
    return weights;
  }

  void accumulate(thread const Weights& weights, thread const Values& values) {
    UNROLL for (int k = 0; k < KeyTiles; ++k) {
      UNROLL for (int c = 0; c < kValueChunks; ++c) {
        UNROLL for (int i = 0; i < kValueWidth; ++i) {
          const Tile left = tile_of(values.at[k][c][0].at[i], values.at[k][c][1].at[i]);
          UNROLL for (int r = 0; r < RowTiles; ++r) {
            simdgroup_multiply_accumulate(sums[r][c][i], left, weights.at[k][r], sums[r][c][i]);
          }
        }
      }
    }
  }

  /// The softmax of one of this lane's rows, over the keys of all lanes.
  Softmax gather(int tile, int element) const {
    Softmax whole = softmax[tile][element];
    UNROLL for (ushort bit : kLineBits) whole.total += simd_shuffle_xor(whole.total, bit);
    return whole;
  }

  /// The features from `value_feature(chunk)` on.
  Chunk<float, kValueWidth> result(int tile, int element, int chunk, float factor) const {
    Chunk<float, kValueWidth> features;
    UNROLL for (int i = 0; i < kValueWidth; ++i) {
      features.at[i] = sums[tile][chunk][i].thread_elements()[element] * factor;
    }
    return features;
  }

  template <typename Visitor>
  static void for_each_column(Visitor visit) {
    UNROLL for (int r = 0; r < RowTiles; ++r) {
      UNROLL for (int e = 0; e < 2; ++e) visit(r, e);
    }
  }

  static Tile tile_of(T first, T second) {
    Tile tile;
    tile.thread_elements() = vec<T, 2>(first, second);
    return tile;
  }

  /// After the first few blocks, one vote nearly always shows that there is nothing to do.
  void follow_top(thread const float (&scores)[RowTiles][2][KeyTiles], float scale) {
    float tops[RowTiles][2];
    bool outgrown = false;
    for_each_column([&](int r, int e) {
      float top = scores[r][e][0];
      UNROLL for (int k = 1; k < KeyTiles; ++k) top = max(top, scores[r][e][k]);
      tops[r][e] = top * scale;
      outgrown |= tops[r][e] > softmax[r][e].top + kSlack;
    });
    if (!simd_any(outgrown)) return;
    for_each_column([&](int r, int e) {
      float top = tops[r][e];
      UNROLL for (ushort bit : kLineBits) top = max(top, simd_shuffle_xor(top, bit));
      const float shrink = softmax[r][e].raise(top);
      for_each_sum(r, [&](thread simdgroup_float8x8& sum) { sum.thread_elements()[e] *= shrink; });
    });
  }
};
