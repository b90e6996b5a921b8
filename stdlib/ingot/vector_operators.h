// Operators, subscripts and swizzle accessors, shared by vectors and packed vectors.
#ifndef __INGOT_VECTOR_OPERATORS_H
#define __INGOT_VECTOR_OPERATORS_H

#include "scalars.h"

// Expands `define(op)` for every operator that has a compound assignment.
// clang-format off
#define __INGOT_EACH_COMPOUND(define)               \
  define(+) define(-) define(*) define(/) define(%) \
  define(&) define(|) define(^) define(<<) define(>>)
// clang-format on

namespace __ingot {

template <class _T, int _N>
struct vec;
template <class _T, int _N>
struct packed_vec;

template <class _T>
struct shape {
  using scalar = _T;
  using unpacked = _T;
  template <class _U>
  using with = _U;
  static constexpr bool is_vector = false;
  static constexpr int width = 1;
};
template <class _T, int _N>
struct shape<vec<_T, _N>> {
  using scalar = _T;
  using unpacked = vec<_T, _N>;
  template <class _U>
  using with = vec<_U, _N>;
  static constexpr bool is_vector = true;
  static constexpr int width = _N;
};
template <class _T, int _N>
struct shape<packed_vec<_T, _N>> : shape<vec<_T, _N>> {};

template <class _T>
using scalar_of = typename shape<_T>::scalar;
template <class _T>
using unpacked = typename shape<_T>::unpacked;
template <class _T, class _Scalar>
using with_scalar = typename shape<_T>::template with<_Scalar>;
template <class _T>
constexpr bool is_vector = shape<_T>::is_vector;
template <class _T>
constexpr int width_of = shape<_T>::width;

// Component `_I` of a vector. A scalar stands for every component.
template <int _I, class _V>
constexpr scalar_of<_V> __get(const _V& v) {
  if constexpr (!is_vector<_V>)
    return v;
  else if constexpr (width_of<_V> == 1 || width_of<_V> > 4)
    return v.__elements[_I];
  else if constexpr (_I == 0)
    return v.x;
  else if constexpr (_I == 1)
    return v.y;
  else if constexpr (_I == 2)
    return v.z;
  else
    return v.w;
}

template <class _T, class _Indices>
struct vector_operators;

// These are friends and not templates, so that scalars splat and packed vectors unpack to meet
// them.
template <class _T, int... _I>
struct vector_operators<_T, index_list<int, _I...>> {
  using __vector = vec<_T, sizeof...(_I)>;
  using __mask = vec<bool, sizeof...(_I)>;

#define __INGOT_BINARY(op, result, scalar)                                    \
  friend constexpr result operator op(__vector a, __vector b) {               \
    return result(scalar(__ingot::__get<_I>(a) op __ingot::__get<_I>(b))...); \
  }
  __INGOT_BINARY(+, __vector, _T)
  __INGOT_BINARY(-, __vector, _T)
  __INGOT_BINARY(*, __vector, _T)
  __INGOT_BINARY(/, __vector, _T)
  __INGOT_BINARY(%, __vector, _T)
  __INGOT_BINARY(&, __vector, _T)
  __INGOT_BINARY(|, __vector, _T)
  __INGOT_BINARY(^, __vector, _T)
  __INGOT_BINARY(==, __mask, bool)
  __INGOT_BINARY(!=, __mask, bool)
  __INGOT_BINARY(<, __mask, bool)
  __INGOT_BINARY(<=, __mask, bool)
  __INGOT_BINARY(>, __mask, bool)
  __INGOT_BINARY(>=, __mask, bool)
#undef __INGOT_BINARY

  friend constexpr __mask operator&&(__vector a, __vector b) { return __mask(a) & __mask(b); }
  friend constexpr __mask operator||(__vector a, __vector b) { return __mask(a) | __mask(b); }

  // Components are not promoted, so a count wraps at their own width.
#define __INGOT_SHIFT(op)                                                               \
  friend constexpr __vector operator op(__vector a, __vector b) {                       \
    return __vector(                                                                    \
        _T(__ingot::__get<_I>(a) op(__ingot::__get<_I>(b) & (8 * sizeof(_T) - 1)))...); \
  }                                                                                     \
  template <class _U>                                                                   \
  friend constexpr __vector operator op(__vector a, vec<_U, sizeof...(_I)> b) {         \
    return a op __vector(b);                                                            \
  }
  __INGOT_SHIFT(<<)
  __INGOT_SHIFT(>>)
#undef __INGOT_SHIFT

  friend constexpr __vector operator+(__vector a) { return a; }
  friend constexpr __vector operator-(__vector a) {
    return __vector(_T(-__ingot::__get<_I>(a))...);
  }
  friend constexpr __vector operator~(__vector a) { return a ^ __vector(-1); }
  friend constexpr __mask operator!(__vector a) { return __mask(!__ingot::__get<_I>(a)...); }
};

template <class _Self, class _T, int _N>
struct vector_base : vector_operators<_T, indices<_N>> {
  // Selecting among the components, unlike indexing memory, lets a vector stay in registers.
  constexpr _T operator[](int i) const& {
    const _Self& v = static_cast<const _Self&>(*this);
    if constexpr (_N == 1 || _N > 4) {
      return v.__elements[i];
    } else {
      // The sanitizer must not see the loads of the others, which other threads may be writing.
      if (!__builtin_is_constant_evaluated() && __ingot_is_checked()) {
        __check(i);
        return *(i == 0 ? &v.x : i == 1 ? &v.y : &v.x + (i == 2 && _N > 2 ? 2 : _N - 1));
      }
      const _T x = v.x, y = v.y, z = __ingot::__get<(_N > 2 ? 2 : 0)>(v),
               last = __ingot::__get<_N - 1>(v);
      return i == 0 ? x : i == 1 ? y : i == 2 ? z : last;
    }
  }
  constexpr _T& operator[](int i) & {
    _Self& v = __self();
    if constexpr (_N == 1 || _N > 4) {
      return v.__elements[i];
    } else {
      __check(i);
      _T* chosen = &v.x;
      chosen = i == 1 ? &v.y : chosen;
      if constexpr (_N > 2) chosen = i == 2 ? &v.z : chosen;
      if constexpr (_N > 3) chosen = i == 3 ? &v.w : chosen;
      return *chosen;
    }
  }
  _T operator[](int i) const volatile& { return reinterpret_cast<const volatile _T*>(this)[i]; }
  volatile _T& operator[](int i) volatile& { return reinterpret_cast<volatile _T*>(this)[i]; }

#define __INGOT_COMPOUND(op)                  \
  template <class _U = vec<_T, _N>>           \
  constexpr _Self& operator op## = (_U b) & { \
    return __self() = __self() op b;          \
  }
  __INGOT_EACH_COMPOUND(__INGOT_COMPOUND)
#undef __INGOT_COMPOUND

  constexpr _Self& operator++() & { return *this += 1; }
  constexpr _Self& operator--() & { return *this -= 1; }
  constexpr _Self operator++(int) & {
    const _Self old = __self();
    ++*this;
    return old;
  }
  constexpr _Self operator--(int) & {
    const _Self old = __self();
    --*this;
    return old;
  }

  // The front end turns `v.zyx` into `v.__swizzle3[code]`, a property with these accessors. Bits 2i
  // and 2i + 1 of `code` name the source of component i. What is read is a copy, and it is
  // `const` so that no store to it can be lost.
#define __INGOT_SWIZZLE(k, ...)                                                                 \
  constexpr const vec<_T, k> __pick##k(unsigned code) const { return vec<_T, k>(__VA_ARGS__); } \
  const vec<_T, k> __pick##k(unsigned code) const volatile { return vec<_T, k>(__VA_ARGS__); }  \
  vec<_T, k> __place##k(unsigned code, vec<_T, k> value) volatile& {                            \
    for (int i = 0; i < k; ++i) (*this)[code >> 2 * i & 3] = value[i];                          \
    return value;                                                                               \
  }                                                                                             \
  constexpr _T __pick##k(unsigned code, int i) const { return __pick(code, i); }                \
  constexpr vec<_T, k> __place##k(unsigned code, vec<_T, k> value) & {                          \
    return __place(code, value, indices<k>());                                                  \
  }                                                                                             \
  constexpr _T __place##k(unsigned code, int i, _T value) & {                                   \
    return (*this)[code >> 2 * i & 3] = value;                                                  \
  }
  __INGOT_SWIZZLE(2, __pick(code, 0), __pick(code, 1))
  __INGOT_SWIZZLE(3, __pick(code, 0), __pick(code, 1), __pick(code, 2))
  __INGOT_SWIZZLE(4, __pick(code, 0), __pick(code, 1), __pick(code, 2), __pick(code, 3))
#undef __INGOT_SWIZZLE

 private:
  static constexpr void __check(int i) {
    if (unsigned(i) >= _N && __ingot_is_checked()) __ingot_checked_access_hazard(abi::bad_component);
  }
  constexpr _Self& __self() { return static_cast<_Self&>(*this); }
  constexpr _T __pick(unsigned code, int i) const { return (*this)[code >> 2 * i & 3]; }
  _T __pick(unsigned code, int i) const volatile { return (*this)[code >> 2 * i & 3]; }
  template <class _V, int... _I>
  constexpr _V __place(unsigned code, _V value, index_list<int, _I...>) {
    (((*this)[code >> 2 * _I & 3] = __ingot::__get<_I>(value)), ...);
    return value;
  }
};

template <class _V>
using when_volatile_vector = when<__is_volatile(_V) && is_vector<unqualified<_V>>, unqualified<_V>>;

// Compound assignment to a volatile vector, which reads and writes each component once.
#define __INGOT_COMPOUND(op)                                                      \
  template <class _V, class _Value = when_volatile_vector<_V>, class _U = _Value> \
  void operator op## = (_V & a, _U b) {                                           \
    a = _Value(a) op b;                                                           \
  }
__INGOT_EACH_COMPOUND(__INGOT_COMPOUND)
#undef __INGOT_COMPOUND

#define __INGOT_STEP(op)                                       \
  template <class _V, class _Value = when_volatile_vector<_V>> \
  _Value operator op##op(_V& a, int) {                         \
    const _Value old = a;                                      \
    a = old op 1;                                              \
    return old;                                                \
  }                                                            \
  template <class _V, class _Value = when_volatile_vector<_V>> \
  _Value operator op##op(_V& a) {                              \
    return a op##op op 1;                                      \
  }
__INGOT_STEP(+)
__INGOT_STEP(-)
#undef __INGOT_STEP

}  // namespace __ingot

#endif
