// What the built-in kernels share. Only those for warpgroups, which never run on an Apple GPU,
// use anything that Apple's compiler lacks.
#pragma once

#include <metal_stdlib>
using namespace metal;

#define UNROLL _Pragma("clang loop unroll(full)")
#define LOOP _Pragma("clang loop unroll(disable)")

// Metal's validation wants a buffer for each argument that a kernel uses. So on an Apple GPU a
// kernel is compiled with a bit for each slot that has none, and does not use those arguments.
#ifndef ABSENT_SLOTS
#define ABSENT_SLOTS 0
#endif

/// Makes the arguments null that are absent. They have the slots from `First` on.
template <int First, typename Pointer, typename... Rest>
void clear_absent(thread Pointer& pointer, thread Rest&... rest) {
  if constexpr (ABSENT_SLOTS >> First & 1) pointer = nullptr;
  if constexpr (sizeof...(Rest) != 0) clear_absent<First + 1>(rest...);
}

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
Chunk<T, Width> load_chunk(const threadgroup T* first) {
  return *reinterpret_cast<const threadgroup Chunk<T, Width>*>(first);
}

template <int Width, typename T>
void store_chunk(device T* first, Chunk<T, Width> chunk) {
  *reinterpret_cast<device Chunk<T, Width>*>(first) = chunk;
}

/// As `as_type`, which takes only scalars and vectors. `From` must be aligned as `To` is.
template <typename To, typename From>
To same_bytes(From value) {
  static_assert(sizeof(To) == sizeof(From) && alignof(To) <= alignof(From), "they must agree");
  return *reinterpret_cast<thread const To*>(&value);
}

/// Applies a SIMD-group function that moves values, though those take no `bool` and no 64 bits.
template <typename T, typename Move>
T moved_between_lanes(T value, Move move) {
  if constexpr (sizeof(T) == 8) {
    return as_type<T>(move(as_type<uint2>(value)));
  } else if constexpr (is_same_v<T, bool>) {
    return move(ushort(value)) != 0;
  } else {
    return move(value);
  }
}

/// A lane holds the columns `2 * pair` and `2 * pair + 1` of the row `line` of a tile.
struct TileLane {
  int line, pair;

  explicit TileLane(uint lane)
      : line((lane >> 2 & 4) | (lane >> 1 & 3)), pair((lane >> 2 & 2) | (lane & 1)) {}
};

template <typename T>
simdgroup_matrix<T, 8, 8> tile_of(vec<T, 2> own_elements) {
  simdgroup_matrix<T, 8, 8> tile;
  tile.thread_elements()[0] = own_elements.x;
  tile.thread_elements()[1] = own_elements.y;
  return tile;
}

template <int Rows, int Columns>
void clear_tiles(thread simdgroup_float8x8 (&tiles)[Rows][Columns]) {
  UNROLL for (int i = 0; i < Rows; ++i) {
    UNROLL for (int j = 0; j < Columns; ++j) tiles[i][j] = make_filled_simdgroup_matrix<float, 8>(0.0f);
  }
}

/// The matrix that an index of a gathered product picks.
template <typename Index>
uint picked_matrix(Index index, long count) {
  if (index < 0) return max(long(index) + count, 0l);
  return min(ulong(index), ulong(count - 1));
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
