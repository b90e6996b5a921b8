// From an element's row-major position to its offset in a strided array.
#ifndef __INGOT_BODY_INDEXING_H
#define __INGOT_BODY_INDEXING_H

#include <metal_stdlib>

template <class _Offset = int64_t>
_Offset elem_to_loc(_Offset element, constant const int* shape, constant const int64_t* strides,
                    int ndim) {
  _Offset offset = 0;
  // Stopping at zero also keeps an empty array's lengths out of the divisions.
  while (element > 0 && ndim-- > 0) {
    const _Offset outer = element / shape[ndim];
    offset += (element - outer * shape[ndim]) * _Offset(strides[ndim]);
    element = outer;
  }
  return offset;
}

#ifdef __INGOT_SIGNED_OFFSETS
// A `uint` position would deduce an offset that cannot lead backwards. Other kernels keep that type,
// which MLX's code expects, and get a copy of a reversed view.
inline int64_t elem_to_loc(uint element, constant const int* shape,
                           constant const int64_t* strides, int ndim) {
  return elem_to_loc<int64_t>(element, shape, strides, ndim);
}
#endif

// Of a position in a grid, x runs along the last axis and y along the one before.

template <class _Offset = int64_t>
_Offset elem_to_loc_1(uint position, constant const int64_t& stride) {
  return _Offset(position) * _Offset(stride);
}

template <class _Offset = int64_t>
_Offset elem_to_loc_2(uint2 position, constant const int64_t* strides) {
  return elem_to_loc_1<_Offset>(position.y, strides[0]) +
         elem_to_loc_1<_Offset>(position.x, strides[1]);
}

template <class _Offset = int64_t>
_Offset elem_to_loc_3(uint3 position, constant const int64_t* strides) {
  return elem_to_loc_1<_Offset>(position.z, strides[0]) +
         elem_to_loc_2<_Offset>(uint2(position.x, position.y), strides + 1);
}

// Here z counts through all the other axes. There must be at least two in all.
template <class _Offset = int64_t>
_Offset elem_to_loc(uint3 position, constant const int* shape, constant const int64_t* strides,
                    int ndim) {
  return elem_to_loc<_Offset>(_Offset(position.z), shape, strides, ndim - 2) +
         elem_to_loc_2<_Offset>(uint2(position.x, position.y), strides + ndim - 2);
}

// The same for two or three arrays of one shape.
template <class _Offset = int64_t>
metal::vec<_Offset, 2> elem_to_loc_2_nd(uint3 position, constant const int* shape,
                                        constant const int64_t* first,
                                        constant const int64_t* second, int ndim) {
  return {elem_to_loc<_Offset>(position, shape, first, ndim),
          elem_to_loc<_Offset>(position, shape, second, ndim)};
}

template <class _Offset = int64_t>
metal::vec<_Offset, 3> elem_to_loc_3_nd(uint3 position, constant const int* shape,
                                        constant const int64_t* first,
                                        constant const int64_t* second,
                                        constant const int64_t* third, int ndim) {
  return {elem_to_loc<_Offset>(position, shape, first, ndim),
          elem_to_loc<_Offset>(position, shape, second, ndim),
          elem_to_loc<_Offset>(position, shape, third, ndim)};
}

// Walks an array in row-major order, and divides only when it leaves a row. The rank may exceed
// `_Rank` unless `_General` is false; with a `_Rank` of 1 that also means that `shape` is not read.
template <int _Rank, class _Offset = size_t, bool _General = true>
struct LoopedElemToLoc {
  int dim;
  _Offset offset = 0;
  int index = 0;  // Within the row.
  int64_t row = 0;

  LoopedElemToLoc(int ndim) : dim(_Rank == 1 && !_General ? 1 : ndim) {}

  void next(int steps, constant const int* shape, constant const int64_t* strides) {
    if (dim == 0) return;
    const int last = dim - 1;
    index += steps;
    if (last == 0 || index < shape[last]) {
      offset += _Offset(steps) * _Offset(strides[last]);
      return;
    }
    row += index / shape[last];
    index %= shape[last];
    offset = _Offset(elem_to_loc(row, shape, strides, last) + index * strides[last]);
  }

  void next(constant const int* shape, constant const int64_t* strides) { next(1, shape, strides); }

  _Offset location() const { return offset; }
};

#endif
