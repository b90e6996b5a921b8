// Where a tensor's elements lie, whatever kind of tensor it is.
#ifndef __INGOT_TENSOR_VIEW_H
#define __INGOT_TENSOR_VIEW_H

#include "extents.h"
#include "resource_layouts.h"

// Indices have to become constants, or the arrays that they index would stay in memory.
#define __INGOT_UNROLL _Pragma("clang loop unroll(full)")
#define __INGOT_ROLLED _Pragma("clang loop unroll(disable)")

namespace metal {
inline namespace __tensors {

// Two elements share a byte, with the first in its low bits.
struct int4b_format {};
struct uint4b_format {};

}  // namespace __tensors
}  // namespace metal

namespace __ingot::tensors {

template <class _T>
constexpr bool is_packed = __is_same(_T, metal::int4b_format) || __is_same(_T, metal::uint4b_format);

template <int _Rank>
struct index {
  long along[_Rank > 0 ? _Rank : 1];

  template <class... _Indices, when<sizeof...(_Indices) == _Rank && (__is_convertible(_Indices, long) && ...)> = 0>
  index(_Indices... indices) : along{long(indices)...} {}

  template <class _Index>
  index(metal::array<_Index, _Rank> indices) {
    __INGOT_UNROLL for (int dimension = 0; dimension < _Rank; ++dimension) along[dimension] = indices[dimension];
  }
};

// `_Stored` is what the pointer points to, with its address space. `_T` is the plain element type.
template <class _Stored, class _T, class _Index, int _Rank>
struct view {
  static constexpr int rank = _Rank;
  using element = _T;
  // What an element is when it has been loaded.
  using value = choose<is_packed<_T>, choose<__is_same(_T, metal::int4b_format), char, uchar>, _T>;
  template <class _Number>
  using each = _Number[_Rank > 0 ? _Rank : 1];

  _Stored* data = nullptr;
  each<_Index> lengths = {};
  each<_Index> strides = {};
  // For the sanitizer: where a slice starts in the tensor that it was first cut from, and that
  // tensor's lengths.
  each<long> origin = {};
  each<long> whole = {};

  long offset_of(index<_Rank> at) const {
    long offset = _Rank > 0 ? at.along[0] : 0;
    __INGOT_UNROLL for (int dimension = 1; dimension < _Rank; ++dimension) {
      offset += at.along[dimension] * long(strides[dimension]);
    }
    return offset;
  }

  bool contains(index<_Rank> at) const {
    bool is_inside = true;
    __INGOT_UNROLL for (int dimension = 0; dimension < _Rank; ++dimension) {
      is_inside &= at.along[dimension] >= 0 && at.along[dimension] < long(lengths[dimension]);
    }
    return is_inside;
  }

  // A dimension of length 1 repeats its element.
  index<_Rank> broadcast(index<_Rank> at) const {
    __INGOT_UNROLL for (int dimension = 0; dimension < _Rank; ++dimension) {
      if (lengths[dimension] == 1 && at.along[dimension] > 0) at.along[dimension] = 0;
    }
    return at;
  }

  template <bool _Writes, int... _Dimension>
  void check(index<_Rank> at, index_list<int, _Dimension...>) const {
    const auto report = [&](uint dimension, long position, long extent) {
      if (position >= 0 && position < extent) return false;
      __ingot_checked_access_outside(data, _Writes, dimension, position, extent);
      return true;
    };
    void((report(_Dimension, at.along[_Dimension], lengths[_Dimension]) || ...) ||
         (report(_Dimension, origin[_Dimension] + at.along[_Dimension], whole[_Dimension]) || ...));
  }

  template <bool _Writes>
  _Stored& element_at(index<_Rank> at) const {
    if (__ingot_is_checked()) check<_Writes>(at, indices<_Rank>());
    return data[offset_of(at) >> is_packed<_T>];
  }

  value load(index<_Rank> at) const {
    if constexpr (is_packed<_T>) {
      // Every row starts at a whole byte.
      const uchar byte = element_at<false>(at);
      return value(at.along[0] % 2 == 0 ? byte << 4 : byte) >> 4;
    } else {
      return element_at<false>(at);
    }
  }

  view from(index<_Rank> at) const {
    view rest = *this;
    rest.data += offset_of(at) >> is_packed<_T>;
    __INGOT_UNROLL for (int dimension = 0; dimension < _Rank; ++dimension) {
      const long left = long(lengths[dimension]) - at.along[dimension];
      rest.lengths[dimension] = left > 0 ? left : 0;
      rest.origin[dimension] += at.along[dimension];
    }
    return rest;
  }
};

}  // namespace __ingot::tensors

#endif
