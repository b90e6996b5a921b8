// Scalar type names, and the type predicates that the rest of the library is built on.
#ifndef __INGOT_SCALARS_H
#define __INGOT_SCALARS_H

// Names in this namespace are visible both globally and in `metal`.
namespace __ingot::types {

using uchar = unsigned char;
using ushort = unsigned short;
using uint = unsigned int;
using ulong = unsigned long;
using half = _Float16;
using bfloat = __bf16;

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = uchar;
using uint16_t = ushort;
using uint32_t = uint;
using uint64_t = ulong;
using size_t = ulong;
using ptrdiff_t = long;
using intptr_t = long;
using uintptr_t = ulong;

}  // namespace __ingot::types

using namespace __ingot::types;

namespace __ingot {

template <bool, class _T = int>
struct enabled {};
template <class _T>
struct enabled<true, _T> {
  using type = _T;
};
template <bool _Condition, class _T = int>
using when = typename enabled<_Condition, _T>::type;

template <bool, class _Then, class _Else>
struct choice {
  using type = _Then;
};
template <class _Then, class _Else>
struct choice<false, _Then, _Else> {
  using type = _Else;
};
template <bool _Condition, class _Then, class _Else>
using choose = typename choice<_Condition, _Then, _Else>::type;

template <class _T>
_T&& value_of();

template <class _T>
struct without_space {
  using type = _T;
};
template <class _T>
struct without_space<_T device> {
  using type = _T;
};
template <class _T>
struct without_space<_T threadgroup> {
  using type = _T;
};
template <class _T>
struct without_space<_T constant> {
  using type = _T;
};
// `constant` matches only with a `const`, which deducing from `const _T` takes off.
template <class _T>
using unqualified = __remove_cv(typename without_space<const _T>::type);

template <class _T>
constexpr bool is_real = __is_same(_T, float) || __is_same(_T, half) || __is_same(_T, bfloat);
template <class _T>
constexpr bool is_number = __is_integral(_T) || is_real<_T>;

template <class _T>
using bits_of = choose<sizeof(_T) == 1, uchar,
                       choose<sizeof(_T) == 2, ushort, choose<sizeof(_T) == 4, uint, ulong>>>;

template <class, int... _I>
struct index_list {};
template <int _N>
using indices = __make_integer_seq<index_list, int, _N>;

}  // namespace __ingot

#endif
