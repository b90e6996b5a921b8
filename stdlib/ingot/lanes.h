// Moves values of any scalar or vector type between the lanes of a SIMD-group.
#ifndef __INGOT_LANES_H
#define __INGOT_LANES_H

#include "elementwise.h"

namespace __ingot::lanes {

constexpr uint simd_width = 32;

inline uint index() { return __ingot_thread_index() % simd_width; }

// A shuffle wraps its lane by itself, but the sanitizer takes a large one for a mistake.
inline uint rotated(uint distance) {
  return __ingot_is_checked() ? (index() + distance) % simd_width : index() + distance;
}

// The types that a lane may send, and those that reductions take.
template <class _T>
using movable = when<is_number<scalar_of<_T>>, unpacked<_T>>;
template <class _T>
using reducible = when<sizeof(scalar_of<_T>) <= 4, movable<_T>>;
template <class _T>
using maskable = as_integer<reducible<_T>>;

// Sends `data` through a shuffle primitive in as few 32-bit words as it can.
template <auto _Shuffle, class _T>
_T move(_T data, uint selector) {
  if constexpr (width_of<_T> == 3 || __is_same(with_scalar<_T, bool>, _T) && is_vector<_T>) {
    return __ingot::__map<_T>([=](auto x) { return lanes::move<_Shuffle>(x, selector); }, data);
  } else if constexpr (__is_same(_T, bool)) {
    return _Shuffle(data, selector) != 0;
  } else if constexpr (sizeof(_T) <= 4) {
    return as_type<_T>(bits_of<_T>(_Shuffle(as_type<bits_of<_T>>(data), selector)));
  } else {
    using _Words = vec<uint, sizeof(_T) / 4>;
    return as_type<_T>(__ingot::__map<_Words>(call<_Shuffle>(), as_type<_Words>(data), selector));
  }
}

// Applies the primitive for its kind of number to each component, widened to 32 bits.
template <class _T, auto _ForReal, auto _ForSigned, auto _ForUnsigned>
_T reduce(_T data) {
  if constexpr (is_real<scalar_of<_T>>)
    return __ingot::__lift<_T, _ForReal>(data);
  else if constexpr (__is_signed(scalar_of<_T>))
    return __ingot::__lift<_T, _ForSigned>(data);
  else
    return __ingot::__lift<_T, _ForUnsigned>(data);
}

// Reads lane `source`, modulo `width`, of the caller's own run of `width` lanes.
template <class _T>
_T read_within(_T data, uint source, uint width) {
  return lanes::move<__ingot_simd_shuffle>(data, (index() & ~(width - 1)) | (source & (width - 1)));
}

// A rotation in which the values that wrap around come from `filling`. The sender chooses, which
// saves a shuffle.
template <class _T>
_T fill_down(_T data, _T filling, uint delta, uint width) {
  return lanes::read_within((index() & (width - 1)) < delta ? filling : data, index() + delta,
                            width);
}
template <class _T>
_T fill_up(_T data, _T filling, uint delta, uint width) {
  return lanes::read_within((index() & (width - 1)) + delta >= width ? filling : data,
                            index() - delta, width);
}

}  // namespace __ingot::lanes

#endif
