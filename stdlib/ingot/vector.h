// Vectors and packed vectors: their layout and constructors.
#ifndef __INGOT_VECTOR_H
#define __INGOT_VECTOR_H

#include "initializer_list.h"
#include "vector_operators.h"

namespace __ingot {

// Clang's own vectors, which headers shared with the host declare with `ext_vector_type`.
template <class _T>
struct clang_vector {
  using unpacked = void;
};
template <class _T, int _N>
struct clang_vector<_T __attribute__((ext_vector_type(_N)))> {
  using unpacked = vec<_T, _N>;
};
template <class _T>
constexpr bool is_clang_vector = !__is_void(typename clang_vector<_T>::unpacked);

// Component `_I` of the arguments laid end to end. A final scalar repeats without end.
template <int _I, class _First, class... _Rest>
constexpr auto __component(_First first, _Rest... rest) {
  if constexpr (sizeof...(_Rest) > 0 && _I >= width_of<_First>) {
    return __ingot::__component<_I - width_of<_First>>(rest...);
  } else if constexpr (is_clang_vector<_First>) {
    static_assert(sizeof...(_Rest) == 0, "convert an ext_vector_type to a vector first");
    return first[_I];
  } else {
    return __ingot::__get<_I>(first);
  }
}

template <int... _I, class _V>
void __store_volatile(index_list<int, _I...>, volatile scalar_of<_V>* components, _V v) {
  ((components[_I] = __ingot::__get<_I>(v)), ...);
}

template <class _From, class _To, class = void>
constexpr bool has_conversion_operator = false;
template <class _From, class _To>
constexpr bool
    has_conversion_operator<_From, _To, decltype(void(value_of<_From>().operator _To()))> = true;

// Whether the vector `_V` is built from these arguments without a cast: a scalar to splat, the
// same vector packed differently, or parts that add up to its width.
template <class _V, class _T, int _N, class _First, class... _Rest>
constexpr bool __builds_implicitly() {
  if constexpr (sizeof...(_Rest) > 0) {
    return (width_of<_First> + ... + width_of<_Rest>) == _N &&
           (sizeof...(_Rest) + 1 < _N || _N > 4);
  } else if constexpr (is_vector<_First>) {
    return __is_same(unpacked<_First>, vec<_T, _N>) && !__is_same(_First, _V);
  } else if constexpr (is_number<_First>) {
    return true;
  } else if constexpr (is_clang_vector<_First>) {
    return __is_same(typename clang_vector<_First>::unpacked, vec<_T, _N>);
  } else {
    return __is_convertible(_First, _T) && !has_conversion_operator<_First, _V>;
  }
}

// As with a built-in type, a temporary cannot be assigned to, since the store would be lost.
#define __INGOT_CONSTRUCTORS(name, n)                                                           \
  name() = default;                                                                             \
  name(const name&) = default;                                                                  \
  name& operator=(const name&) & = default;                                                     \
  template <class _First, class... _Rest,                                                       \
            when<__ingot::__builds_implicitly<name, _T, n, _First, _Rest...>()> = 0>            \
  constexpr name(_First first, _Rest... rest) : name(indices<n>(), first, rest...) {}           \
  template <class _V, when<is_vector<_V> && width_of<_V> == n && !__is_same(scalar_of<_V>, _T), \
                           bool> = true>                                                        \
  constexpr explicit name(_V other) : name(indices<n>(), other) {}                              \
  constexpr name(std::initializer_list<_T> list) : name(indices<n>(), list) {}                  \
  template <int... _I>                                                                          \
  constexpr name(index_list<int, _I...>, std::initializer_list<_T> list)                        \
      : name(list.__at(_I)...) {}

// The members for volatile objects are templates, so that vectors stay trivially copyable.
#define __INGOT_NAMED_COMPONENTS(name, n)                                                      \
  __INGOT_CONSTRUCTORS(name, n)                                                                \
  template <int... _I, class... _Parts>                                                        \
  constexpr name(index_list<int, _I...>, _Parts... parts)                                      \
      : name(_T(__ingot::__component<_I>(parts...))...) {}                                     \
  template <int = 0>                                                                           \
  name(const volatile name& other) : name(indices<n>(), &other.x) {}                           \
  template <int... _I>                                                                         \
  name(index_list<int, _I...>, const volatile _T* components) : name(_T(components[_I])...) {} \
  template <int = 0>                                                                           \
  void operator=(name other) volatile& {                                                       \
    __ingot::__store_volatile(indices<n>(), &x, other);                                        \
  }                                                                                            \
  __declspec(property(get = __pick2, put = __place2)) vec<_T, 2> __swizzle2[];                 \
  __declspec(property(get = __pick3, put = __place3)) vec<_T, 3> __swizzle3[];                 \
  __declspec(property(get = __pick4, put = __place4)) vec<_T, 4> __swizzle4[];

// Widths 1, 8 and 16 have no named components.
template <class _T, int _N>
struct alignas(sizeof(_T) * _N) vec : vector_base<vec<_T, _N>, _T, _N> {
  _T __elements[_N];

  __INGOT_CONSTRUCTORS(vec, _N)
  template <int... _I, class... _Parts>
  constexpr vec(index_list<int, _I...>, _Parts... parts)
      : __elements{_T(__ingot::__component<_I>(parts...))...} {}
};

#define __INGOT_VECTORS(name, alignment2, alignment4)                                     \
  template <class _T>                                                                     \
  struct alignas(alignment2 * sizeof(_T)) name<_T, 2> : vector_base<name<_T, 2>, _T, 2> { \
    _T x, y;                                                                              \
    constexpr name(_T x, _T y) : x(x), y(y) {}                                            \
    __INGOT_NAMED_COMPONENTS(name, 2)                                                     \
  };                                                                                      \
  template <class _T>                                                                     \
  struct alignas(alignment4 * sizeof(_T)) name<_T, 3> : vector_base<name<_T, 3>, _T, 3> { \
    _T x, y, z;                                                                           \
    constexpr name(_T x, _T y, _T z) : x(x), y(y), z(z) {}                                \
    __INGOT_NAMED_COMPONENTS(name, 3)                                                     \
  };                                                                                      \
  template <class _T>                                                                     \
  struct alignas(alignment4 * sizeof(_T)) name<_T, 4> : vector_base<name<_T, 4>, _T, 4> { \
    _T x, y, z, w;                                                                        \
    constexpr name(_T x, _T y, _T z, _T w) : x(x), y(y), z(z), w(w) {}                    \
    __INGOT_NAMED_COMPONENTS(name, 4)                                                     \
  };
__INGOT_VECTORS(vec, 2, 4)
__INGOT_VECTORS(packed_vec, 1, 1)

#undef __INGOT_VECTORS
#undef __INGOT_NAMED_COMPONENTS
#undef __INGOT_CONSTRUCTORS

}  // namespace __ingot

#endif
