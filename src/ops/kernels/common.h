// What the built-in kernels share. They use nothing that Apple's compiler lacks.
#pragma once

#include <metal_stdlib>
using namespace metal;

#define UNROLL _Pragma("clang loop unroll(full)")
#define LOOP _Pragma("clang loop unroll(disable)")

template <typename T>
constant constexpr bool is_short_float = is_same_v<T, half> || is_same_v<T, bfloat>;

/// The type that arithmetic on a `T` is done in.
template <typename T>
using Wide = conditional_t<is_short_float<T>, float, T>;

template <typename T>
Wide<T> widen(T value) {
  return Wide<T>(value);
}

/// A cast between any two dtypes.
template <typename To, typename From>
To convert(From value) {
  if constexpr (is_same_v<To, From>) {
    return value;
  } else if constexpr (is_same_v<To, bool>) {
    return widen(value) != 0;
  } else {
    return To(Wide<To>(widen(value)));
  }
}

/// Consecutive elements that move in one access, and so must be aligned as a whole.
template <typename T, int Width>
struct alignas(sizeof(T) * Width < 16 ? sizeof(T) * Width : 16) Chunk {
  T at[Width];
};

template <int Width, typename T>
Chunk<T, Width> load_chunk(const device T* first) {
  return *reinterpret_cast<const device Chunk<T, Width>*>(first);
}

template <int Width, typename T>
void store_chunk(device T* first, Chunk<T, Width> chunk) {
  *reinterpret_cast<device Chunk<T, Width>*>(first) = chunk;
}

/// Where each view of a `Walk` has the element with this row-major index. A 32-bit `Index` divides
/// several times faster.
template <int Rank, int Views, typename Index>
array<long, Views> offsets_at(constant long* walk, Index index) {
  array<long, Views> offsets = {};
  UNROLL for (int axis = Rank - 1; axis >= 0; --axis) {
    constant long* row = walk + axis * (Views + 1);
    const Index position = axis == 0 ? index : index % Index(row[0]);
    index /= Index(row[0]);
    UNROLL for (int view = 0; view < Views; ++view) offsets[view] += long(position) * row[1 + view];
  }
  return offsets;
}
