// One thread's share of a row that its team passes over several times.
#pragma once

#include "team.h"

struct AddFloats {
  static float identity() { return 0; }
  static float merge(float a, float b) { return a + b; }
};

/// This may drop NaN.
struct LargerFloat {
  static float identity() { return -INFINITY; }
  static float merge(float a, float b) { return a > b ? a : b; }
};

/// The row is cut into chunks, which are dealt to the members in turn. A thread holds up to `Held`
/// of them: in registers on a GPU, and in the cache on a CPU. With 0, each pass reads them again.
template <typename T, bool Cpu, int Width, int Held>
class Row {
 public:
  using Values = array<float, Width>;

  /// `Width` divides the length.
  Row(const device T* x, long length, Team<Cpu> team)
      : x_(x + team.member * Width), length_(length), team_(team) {
    if constexpr (Held > 0) {
      for_each_chunk([&](long slot, long offset) { held_[slot] = load(offset); });
    }
  }

  /// Calls `visit(slot, offset)` for each of this thread's chunks. Offsets count from its first.
  template <typename Visit>
  void for_each_chunk(Visit visit) const {
    for_each_chunk(visit, [] {});
  }

  Values chunk(long slot, long offset) const {
    if constexpr (Held > 0) {
      return held_[slot];
    } else {
      return load(offset);
    }
  }

  /// Merges `term(value)` over the whole row. If `Keep`, the terms replace the values that are held.
  template <typename Op, bool Keep = false, typename Term>
  float fold(threadgroup float* scratch, Term term) {
    float total = Op::identity(), recent = Op::identity();
    for_each_chunk(
        [&](long slot, long offset) {
          Values terms = chunk(slot, offset);
          UNROLL for (int i = 0; i < Width; ++i) terms[i] = term(terms[i]);
          if constexpr (Keep && Held > 0) held_[slot] = terms;
          UNROLL for (int i = 1; i < Width; ++i) terms[0] = Op::merge(terms[0], terms[i]);
          recent = Op::merge(recent, terms[0]);
        },
        [&] {
          total = Op::merge(total, recent);
          recent = Op::identity();
        });
    total = team_.template merge<Op>(Held > 0 && !Cpu ? recent : Op::merge(total, recent), scratch);
    // All lanes agree already, and saying so makes what follows scalar code.
    return Cpu ? simd_broadcast(total, 0) : total;
  }

 private:
  /// A sum starts afresh after this many chunks, so that long rows lose little to rounding.
  static constant constexpr long kBlock = 128;

  template <typename Visit, typename EndBlock>
  void for_each_chunk(Visit visit, EndBlock end_block) const {
    const int step = team_.size * Width, mine = team_.member * Width;
    if constexpr (Held > 0 && !Cpu) {
      UNROLL for (int slot = 0; slot < Held; ++slot) {
        if (slot * step + mine < int(length_)) visit(slot, slot * step);
      }
    } else {
      long slot = 0;
      const long whole = length_ >> ctz(step);
      while (slot < whole) {
        const long end = min(slot + kBlock, whole);
        if constexpr (!Cpu) {
          _Pragma("clang loop unroll_count(4)") for (; slot < end; ++slot) visit(slot, slot * step);
        } else {
          for (; slot < end; ++slot) visit(slot, slot * step);
        }
        end_block();
      }
      if (mine < int(length_ - whole * step)) visit(whole, whole * step);
    }
  }

  Values load(long offset) const {
    const Chunk<T, Width> chunk = load_chunk<Width>(x_ + offset);
    Values values;
    UNROLL for (int i = 0; i < Width; ++i) values[i] = convert<float>(chunk.at[i]);
    return values;
  }

  const device T* x_;
  long length_;
  Team<Cpu> team_;
  Values held_[Held > 0 ? Held : 1];
};
