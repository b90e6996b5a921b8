// What generated element-wise kernels are made of.
#pragma once

#include "common.h"
#include "functions.h"

enum class Run { consecutive, repeated, strided, transposed };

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
/// each axis's length and strides. If `Upright`, a chunk lies across rows, whose strides follow.
template <int Rank, int Arrays, int Width, bool Upright>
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
    UNROLL for (int i = 0; i < Arrays; ++i) {
      stride[i] = walk[3 + (Rank - 1) * (Arrays + 1) + i];
      pitch[i] = Upright ? walk[2 + Rank * (Arrays + 1) + i] : 0;
    }
  }

  /// A strided array only ever comes with chunks that are upright or have one element.
  template <Run How, typename Pointer>
  Pointer element(Pointer elements, int which, int i) const {
    if (How == Run::transposed) return elements + (row_start[which] + int(chunk) * stride[which]) + i;
    const int start = row_start[which] + i * pitch[which];
    if (How == Run::consecutive) return elements + start + chunk * (Upright ? 1 : Width);
    if (How == Run::repeated) return elements + start;
    return elements + (start + int(chunk) * stride[which]);
  }

  template <Run How, typename T>
  Chunk<T, Width> load(const device T* elements, int which) const {
    if (How == Run::consecutive && !Upright) return load_chunk<Width>(element<How>(elements, which, 0));
    Chunk<T, Width> values;
    UNROLL for (int i = 0; i < Width; ++i) values.at[i] = *element<How>(elements, which, i);
    return values;
  }

  template <Run How, typename T>
  void store(device T* elements, int which, Chunk<T, Width> values) const {
    if (!Upright) return store_chunk(element<How>(elements, which, 0), values);
    UNROLL for (int i = 0; i < Width; ++i) *element<How>(elements, which, i) = values.at[i];
  }

  uint chunk;
  bool exists;
  int row_start[Arrays] = {};
  int stride[Arrays];
  int pitch[Arrays];
};
