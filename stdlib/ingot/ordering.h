// `abs`, `min`, `max`, `clamp` and their kin, which take both integers and floating-point numbers.
#ifndef __INGOT_ORDERING_H
#define __INGOT_ORDERING_H

#include "elementwise.h"

namespace __ingot::order {

template <class _T>
constexpr _T abs(_T x) {
  if constexpr (is_real<_T>)
    return _T(__builtin_fabsf(x));
  else
    return x < 0 ? _T(0 - bits_of<_T>(x)) : x;
}

template <class _T>
constexpr _T min(_T x, _T y) {
  if constexpr (is_real<_T>)
    return _T(__builtin_fminf(x, y));
  else
    return y < x ? y : x;
}

template <class _T>
constexpr _T max(_T x, _T y) {
  if constexpr (is_real<_T>)
    return _T(__builtin_fmaxf(x, y));
  else
    return x < y ? y : x;
}

template <class _T>
constexpr _T min3(_T x, _T y, _T z) {
  return order::min(x, order::min(y, z));
}
template <class _T>
constexpr _T max3(_T x, _T y, _T z) {
  return order::max(x, order::max(y, z));
}
template <class _T>
constexpr _T median3(_T x, _T y, _T z) {
  return order::max(order::min(x, y), order::min(order::max(x, y), z));
}
template <class _T>
constexpr _T clamp(_T x, _T low, _T high) {
  return order::min(order::max(x, low), high);
}

}  // namespace __ingot::order

namespace metal {

// The plain overloads win over a user's templates of the same names, as Metal's do.
#define __INGOT_PLAIN(type)                                                \
  constexpr type abs(type x) { return __ingot::order::abs(x); }            \
  constexpr type min(type x, type y) { return __ingot::order::min(x, y); } \
  constexpr type max(type x, type y) { return __ingot::order::max(x, y); } \
  constexpr type clamp(type x, type low, type high) { return __ingot::order::clamp(x, low, high); }
__INGOT_PLAIN(float)
__INGOT_PLAIN(int)
__INGOT_PLAIN(uint)
#undef __INGOT_PLAIN

__INGOT_GENERIC(abs, number_type, 1, __ingot::order::abs)
__INGOT_GENERIC(min, number_type, 2, __ingot::order::min)
__INGOT_GENERIC(max, number_type, 2, __ingot::order::max)
__INGOT_GENERIC(min3, number_type, 3, __ingot::order::min3)
__INGOT_GENERIC(max3, number_type, 3, __ingot::order::max3)
__INGOT_GENERIC(median3, number_type, 3, __ingot::order::median3)
__INGOT_GENERIC(clamp, number_type, 3, __ingot::order::clamp)

}  // namespace metal

// Offers functions that have one variant under the names `fast::` and `precise::` as well. Those
// namespaces declare each name, since a user's own overload there would hide a using-directive.
#define __INGOT_BOTH_VARIANTS(...) \
  namespace fast {                 \
  using __VA_ARGS__;               \
  }                                \
  namespace precise {              \
  using __VA_ARGS__;               \
  }

namespace metal {
__INGOT_BOTH_VARIANTS(metal::abs, metal::min, metal::max, metal::min3, metal::max3, metal::median3,
                      metal::clamp)
}  // namespace metal

#endif
