// One thread's share of a row that its team passes over several times.
#pragma once

#include "team.h"

enum class Scaling { softmax, log_softmax, rms, layer, l2 };

struct AddFloats {
  static float identity() { return 0; }
  static float merge(float a, float b) { return a + b; }
};

/// This may drop NaN. Each device has one instruction for its form.
template <bool Cpu>
struct LargerFloat {
  static float identity() { return -INFINITY; }
  static float merge(float a, float b) { return Cpu ? (a > b ? a : b) : fmax(a, b); }
};

/// The row is cut into chunks, which are dealt to the members in turn. A thread holds its chunks,
/// at most `Held`, in registers. With 0, each pass reads them again.
template <typename T, bool Cpu, int Width, int Held>
class Row {
 public:
  /// `Width` divides the length. Unless it is null, `x` has a chunk even if the length is 0.
  Row(const device T* x, long length, Team<Cpu> team)
      : x_(x + team.member * Width), length_(length), team_(team) {
    if (!x) return;
    // A branch around each load would make it wait for the one before, so chunks past the end read
    // the row's first instead.
    const int step = team.size * Width, mine = team.member * Width;
    UNROLL for (int slot = 0; slot < Held; ++slot) {
      held_[slot] = load(slot * step + mine < int(length) ? slot * step : -mine);
    }
  }

  /// Calls `visit(slot, offset)` for each of this thread's chunks. Offsets count from its first.
  template <typename Visit>
  void for_each_chunk(Visit visit) const {
    for_each_chunk(visit, [] {});
  }

  array<float, Width> values(long slot, long offset) const {
    const Packed packed = Held > 0 ? held_[slot] : load(offset);
    const auto elements = reinterpret_cast<const thread T*>(&packed);
    array<float, Width> widened;
    UNROLL for (int i = 0; i < Width; ++i) widened[i] = convert<float>(elements[i]);
    return widened;
  }

  /// Merges `term(value, index)` over the whole row. The index counts this thread's values.
  template <typename Op, typename Term>
  float fold(threadgroup float* scratch, Term term) const {
    float total = Op::identity(), recent = Op::identity();
    for_each_chunk(
        [&](long slot, long offset) {
          const auto chunk = values(slot, offset);
          float merged = term(chunk[0], slot * Width);
          UNROLL for (int i = 1; i < Width; ++i) {
            merged = Op::merge(merged, term(chunk[i], slot * Width + i));
          }
          recent = Op::merge(recent, merged);
        },
        [&] {
          total = Op::merge(total, recent);
          recent = Op::identity();
        });
    total = team_.template merge<Op>(Held > 0 ? recent : Op::merge(total, recent), scratch);
    // All lanes agree already, and saying so makes what follows scalar code.
    return Cpu ? simd_broadcast(total, 0) : total;
  }

 private:
  /// Whole words, which fill their registers and need no unpacking until they are used.
  using Packed = conditional_t<Width == 1 || sizeof(T) * Width < 4, Chunk<T, Width>,
                               Chunk<uint, (sizeof(T) * Width + 3) / 4>>;

  /// A sum starts afresh after this many chunks, so that long rows lose little to rounding.
  static constant constexpr long kBlock = 128;

  template <typename Visit, typename EndBlock>
  void for_each_chunk(Visit visit, EndBlock end_block) const {
    const int step = team_.size * Width, mine = team_.member * Width;
    if constexpr (Held > 0) {
      UNROLL for (int slot = 0; slot < Held; ++slot) {
        if (slot * step + mine < int(length_)) visit(slot, slot * step);
      }
    } else {
      // The team's size is a power of two here.
      const long whole = length_ >> ctz(step);
      for (long first = 0; first < whole; first += kBlock) {
        const long end = min(first + kBlock, whole);
#pragma clang loop unroll_count(Cpu ? 1 : 4)
        for (long slot = first; slot < end; ++slot) visit(slot, slot * step);
        end_block();
      }
      if (mine < int(length_ - whole * step)) visit(whole, whole * step);
    }
  }

  Packed load(long offset) const { return *reinterpret_cast<const device Packed*>(x_ + offset); }

  const device T* x_;
  long length_;
  Team<Cpu> team_;
  Packed held_[Held > 0 ? Held : 1];
};
