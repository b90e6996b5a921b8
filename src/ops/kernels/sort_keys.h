// What is sorted, and in which order. Elements arrive as bits, so dtypes of a size share code.
#pragma once

#include "common.h"

struct Rows {
  ulong count;
  ulong length;
  ulong sign;      ///< The dtype's sign bit, or 0.
  ulong infinity;  ///< A float's bits for it; 0 for an integer.
};

/// An unsigned number that orders as the element does. All NaNs share one, as do both zeros.
template <typename Bits>
Bits key_of(Bits bits, constant Rows& rows) {
  const Bits sign = rows.sign;
  if (rows.infinity == 0) return bits ^ sign;
  const Bits magnitude = bits & ~sign;
  const Bits key = bits & sign ? sign - magnitude : sign + magnitude;
  return magnitude > Bits(rows.infinity) ? Bits(~0UL) : key;
}

/// An item is a key and then its element's place in the row. No two are equal, so any way of
/// sorting them is stable.
template <typename Word>
struct Packed {
  static constant constexpr int kHalf = 4 * sizeof(Word);

  static Packed make(ulong key, uint place) { return {Word(key) << kHalf | place}; }
  static Packed last() { return {~Word(0)}; }
  ulong key() const { return word >> kHalf; }
  uint place() const { return word & ~Word(0) >> kHalf; }
  bool operator<(Packed other) const { return word < other.word; }

  Word word;
};

struct LongItem {
  static LongItem make(ulong key, uint place) { return {uint(key >> 32), uint(key), place}; }
  static LongItem last() { return {~0u, ~0u, ~0u}; }
  ulong key() const { return ulong(high) << 32 | low; }
  uint place() const { return position; }
  bool operator<(LongItem other) const {
    return key() < other.key() || (key() == other.key() && position < other.position);
  }

  uint high;
  uint low;
  uint position;
};

/// One of `places` and `values` is null.
template <typename Bits>
void write_result(const device Bits* x, device uint* places, device Bits* values, ulong row_start,
                  ulong column, uint place) {
  if (places != nullptr) {
    places[row_start + column] = place;
  } else {
    values[row_start + column] = x[row_start + place];
  }
}
