// Dot products of dense runs, with the lanes along them.
#pragma once

#include "common.h"

/// One access's elements. They stay packed until they are used, so that many fit in registers.
template <typename T, int Width>
struct Packet {
  using Bits = conditional_t<Width == 1, T, conditional_t<sizeof(T) * Width == 4, uint, uint4>>;
  Bits bits = Bits(0);

  void load(const device T* first) { bits = *reinterpret_cast<const device Bits*>(first); }
  void load(const threadgroup T* first) { bits = *reinterpret_cast<const threadgroup Bits*>(first); }

  float operator[](int i) const {
    if constexpr (Width == 1) {
      return float(bits);
    } else if constexpr (is_same_v<T, float>) {
      return as_type<float>(uint4(bits)[i]);
    } else if constexpr (is_same_v<T, half>) {
      return float(as_type<half2>(uint4(bits)[i / 2])[i % 2]);
    } else {
      const uint pair = uint4(bits)[i / 2];
      return as_type<float>(i % 2 == 0 ? pair << 16 : pair & 0xffff0000);
    }
  }
};

/// A lane's share of `Rows` x `Columns` dot products.
template <typename T, int Rows, int Columns, int Width, typename Row = const device T*>
struct Dots {
  Row rows[Rows];
  const device T* columns[Columns];
  float sums[Rows][Columns] = {};

  /// Sums all `k` terms over the SIMD-group, whose lane is the `member` of `Threads` that share
  /// them.
  template <int Loads, int Threads>
  void add_all(uint member, uint k) {
    constexpr uint kStep = Threads * Width * Loads;
    uint done = 0;
    LOOP for (; done + kStep <= k; done += kStep) {
      add<Loads, Threads, true>(done + member * Width, k);
    }
    if (done < k) add<Loads, Threads, false>(done + member * Width, k);
    UNROLL for (uint i = 0; i < Rows; ++i) {
      UNROLL for (uint j = 0; j < Columns; ++j) sums[i][j] = simd_sum(sums[i][j]);
    }
  }

  /// NVIDIA's assembler would move each load down to its use to save registers. Taking an element
  /// from each packet in turn leaves it nothing to save, so that all are in flight together.
  template <int Loads, int Threads, bool Whole>
  void add(uint first, uint k) {
    Packet<T, Width> left[Loads][Rows], right[Loads][Columns];
    UNROLL for (int load = 0; load < Loads; ++load) {
      const int ahead = load * Threads * Width;
      if (!Whole && first + ahead >= k) continue;
      UNROLL for (int j = 0; j < Columns; ++j) right[load][j].load(columns[j] + first + ahead);
      UNROLL for (int i = 0; i < Rows; ++i) left[load][i].load(rows[i] + first + ahead);
    }
    UNROLL for (int e = 0; e < Width; ++e) {
      UNROLL for (int load = 0; load < Loads; ++load) {
        UNROLL for (int i = 0; i < Rows; ++i) {
          UNROLL for (int j = 0; j < Columns; ++j) {
            sums[i][j] = fma(left[load][i][e], right[load][j][e], sums[i][j]);
          }
        }
      }
    }
  }
};
