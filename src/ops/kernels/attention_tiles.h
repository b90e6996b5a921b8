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
  /// A lane's own two elements of a tile. Apple's tile is far larger than that.
  using Share = vec<T, 2>;
  using Work = Task<T, D, V, Packed>;

  static constant constexpr int kKeys = 8 * KeyTiles;
  /// The four lanes of a tile's row read a key, and the eight of its column read a value.
  static constant constexpr int kKeyWidth = 16 / sizeof(T);
  static constant constexpr int kValueWidth = V % 64 == 0 ? kKeyWidth : 4;
  static constant constexpr int kKeyChunks = blocks_of(D, 4 * kKeyWidth);
  static constant constexpr int kValueChunks = blocks_of(V, 8 * kValueWidth);
  static constant constexpr int kKeyFeatures = kKeyChunks * 4 * kKeyWidth;
  static constant constexpr int kValueFeatures = kValueChunks * 8 * kValueWidth;

  /// Tensor cores multiply two tiles at once, from neighbouring registers, so keys come in mates.
  /// The later product gets the lower register, which is why loops over mates run backwards.
  static constant constexpr int kMates = KeyTiles > 1 ? 2 : 1;

  // A *piece* is a few chunks that each lane loads together, and its shares of their tiles.

  /// Short floats would be unpacked as soon as they are loaded, which waits for them to arrive.
  template <int Width>
  using Words = vec<uint, Width * sizeof(T) / 4>;

  template <typename Vector>
  static T element(thread const Vector& words, int index) {
    constexpr int kPerWord = 4 / sizeof(T);
    const uint word = words[index / kPerWord];
    return same_bytes<Chunk<T, kPerWord>>(word).at[index % kPerWord];
  }

  struct alignas(16) KeyPiece {
    static constant constexpr int kCount = KeyTiles / kMates * kKeyChunks;
    using Loaded = array<Words<kKeyWidth>, kMates>;
    Share at[kKeyWidth / 2][kMates];

    static KeyPiece deal(Loaded words) {
      KeyPiece piece;
      UNROLL for (int i = 0; i < kKeyWidth / 2; ++i) {
        UNROLL for (int m = 0; m < kMates; ++m) {
          piece.at[i][m] = Share(element(words[m], 2 * i), element(words[m], 2 * i + 1));
        }
      }
      return piece;
    }

    /// Keys past the task's end repeat its last.
    static Loaded load(thread const Work& task, TileLane lane, int first, uint index) {
      Loaded chunks;
      UNROLL for (int m = 0; m < kMates; ++m) {
        const int key = first + 8 * (index / kKeyChunks * kMates + m) + lane.line;
        chunks[m] = task.keys().template load<kKeyWidth, Words<kKeyWidth>>(
            min(key, task.end - 1), (index % kKeyChunks * 4 + lane.pair) * kKeyWidth);
      }
      return chunks;
    }
  };

  struct alignas(16) ValuePiece {
    static constant constexpr int kCount = KeyTiles * kValueChunks;
    using Loaded = array<Words<kValueWidth>, 2>;
    Share at[kValueWidth];

    static ValuePiece deal(Loaded words) {
      ValuePiece piece;
      UNROLL for (int i = 0; i < kValueWidth; ++i) {
        piece.at[i] = Share(element(words[0], i), element(words[1], i));
      }
      return piece;
    }

    static Loaded load(thread const Work& task, TileLane lane, int first, uint index) {
      Loaded chunks;
      UNROLL for (int e = 0; e < 2; ++e) {
        const int key = first + 8 * (index / kValueChunks) + 2 * lane.pair + e;
        chunks[e] = task.values().template load<kValueWidth, Words<kValueWidth>>(
            min(key, task.end - 1), (index % kValueChunks * 8 + lane.line) * kValueWidth);
      }
      return chunks;
    }
  };

  struct Weights {
    Tile at[KeyTiles][RowTiles];
  };

  TileLane lane;
  int first_row;
  Tile queries[kKeyChunks][kKeyWidth / 2][RowTiles];
  simdgroup_float8x8 sums[RowTiles][kValueChunks][kValueWidth];
  /// Until `gather`, each total covers only this lane's keys.
  Softmax softmax[RowTiles][2];

  TileAttention(thread const Work& task, int first_row, TileLane lane)
      : lane(lane), first_row(first_row) {
    UNROLL for (int r = 0; r < RowTiles; ++r) {
      UNROLL for (int e = 0; e < 2; ++e) {
        const auto row = task.row(row_index(r, e));
        UNROLL for (int c = 0; c < kKeyChunks; ++c) {
          const auto chunk = task.queries(row.head).template load<kKeyWidth>(
              row.query, (4 * c + lane.line / 2) * kKeyWidth);
          UNROLL for (int i = 0; i < kKeyWidth / 2; ++i) {
            const T even = chunk.at[2 * i], odd = chunk.at[2 * i + 1];
            queries[c][i][r].thread_elements()[e] = lane.line % 2 ? odd : even;
          }
        }
        for_each_sum(r, [&](thread simdgroup_float8x8& sum) { sum.thread_elements()[e] = 0; });
      }
    }
  }

  int row_index(int tile, int element) const {
    return first_row + 8 * tile + 2 * lane.pair + element;
  }
  int value_feature(int chunk) const { return (8 * chunk + lane.line) * kValueWidth; }

  template <typename Visitor>
  void for_each_sum(int tile, Visitor visit) {
    UNROLL for (int c = 0; c < kValueChunks; ++c) {
      UNROLL for (int i = 0; i < kValueWidth; ++i) visit(sums[tile][c][i]);
    }
  }

  /// Takes the keys from `first` on into the softmax. `keys[i]` is a `KeyPiece`.
  template <typename Keys>
  Weights weigh(thread const Work& task, thread const Keys& keys, int first) {
    simdgroup_float8x8 products[KeyTiles][RowTiles];
    clear_tiles(products);
    UNROLL for (int c = 0; c < kKeyChunks; ++c) {
      UNROLL for (int k = 0; k < KeyTiles; k += kMates) {
        const KeyPiece piece = keys[k / kMates * kKeyChunks + c];
        UNROLL for (int i = 0; i < kKeyWidth / 2; ++i) {
          UNROLL for (int r = 0; r < RowTiles; ++r) {
            UNROLL for (int m = kMates - 1; m >= 0; --m) {
              multiply_add(products[k + m][r], piece.at[i][m], queries[c][i][r]);
            }
          }
        }
      }
    }

    // A logit is `scale * scores`.
    float scores[RowTiles][2][KeyTiles];
    float scale = task.scale();
    for_each_column([&](int r, int e) {
      UNROLL for (int k = 0; k < KeyTiles; ++k) scores[r][e][k] =
          products[k][r].thread_elements()[e];
    });
    if (first + kKeys > task.plain_end) {
      scale = 1;
      for_each_column([&](int r, int e) {
        const auto row = task.row(row_index(r, e));
        UNROLL for (int k = 0; k < KeyTiles; ++k) {
          scores[r][e][k] = task.logit(row, first + 8 * k + lane.line, scores[r][e][k]);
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

  template <typename Values>
  void accumulate(thread const Weights& weights, thread const Values& values) {
    UNROLL for (int k = 0; k < KeyTiles; ++k) {
      UNROLL for (int c = 0; c < kValueChunks; ++c) {
        const ValuePiece piece = values[k * kValueChunks + c];
        UNROLL for (int i = kValueWidth - 1; i >= 0; --i) {
          UNROLL for (int r = 0; r < RowTiles; ++r) {
            multiply_add(sums[r][c][i], piece.at[i], weights.at[k][r]);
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
    UNROLL for (int r = 0; r < RowTiles; ++r) { UNROLL for (int e = 0; e < 2; ++e) visit(r, e); }
  }

  static void multiply_add(thread simdgroup_float8x8& sum, Share left, Tile right) {
    simdgroup_multiply_accumulate(sum, tile_of(left), right, sum);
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
