// What generated element-wise kernels are made of.
#pragma once

#include "common.h"
#include "functions.h"

enum class Run { consecutive, repeated, strided };

template <typename T>
T from_bits(ulong bits) {
  if constexpr (is_short_float<T>) {
    return as_type<T>(ushort(bits));
  } else if constexpr (is_same_v<T, float>) {
    return as_type<T>(uint(bits));
  } else {
    return T(bits);
  }
}

/// One thread's chunk in each array. `walk` holds the counts of chunks in a row and of rows, then
/// each axis's length and strides.
template <int Rank, int Arrays, int Width>
struct Place {
  Place(constant int* walk, uint2 position) : chunk(position.x) {
    exists = position.x < uint(walk[0]) && (Rank == 1 || position.y < uint(walk[1]));
    uint rest = position.y;
    UNROLL for (int axis = Rank - 2; axis >= 0; --axis) {
      constant int* row = walk + 2 + axis * (Arrays + 1);
      const int index = axis == 0 ? rest : rest % uint(row[0]);
      rest /= uint(row[0]);
      UNROLL for (int i = 0; i < Arrays; ++i) row_start[i] += index * row[1 + i];
    }
    UNROLL for (int i = 0; i < Arrays; ++i) stride[i] = walk[3 + (Rank - 1) * (Arrays + 1) + i];
  }

  /// A strided array only ever comes with chunks of one element.
  template <Run How, typename Pointer>
  Pointer first(Pointer elements, int which) const {
    if (How == Run::consecutive) return elements + row_start[which] + chunk * Width;
    if (How == Run::repeated) return elements + row_start[which];
    return elements + (row_start[which] + int(chunk) * stride[which]);
  }

  template <Run How, typename T>
  Chunk<T, Width> load(const device T* elements, int which) const {
    if (How == Run::consecutive) return load_chunk<Width>(first<How>(elements, which));
    Chunk<T, Width> copies;
    UNROLL for (int i = 0; i < Width; ++i) copies.at[i] = *first<How>(elements, which);
    return copies;
  }

  template <Run How, typename T>
  void store(device T* elements, int which, Chunk<T, Width> values) const {
    store_chunk(first<How>(elements, which), values);
  }

  uint chunk;
  bool exists;
  int row_start[Arrays] = {};
  int stride[Arrays];
};
