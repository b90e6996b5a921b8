// Lifts a function of scalars to scalars and vectors of mixed types.
#ifndef __INGOT_ELEMENTWISE_H
#define __INGOT_ELEMENTWISE_H

namespace __ingot {

// The type as which an argument takes part. As in Metal, bfloat computes as float and bool as int.
// Enumerations and wrapper classes count as the number they convert to.
template <class _T, class = void>
struct operand {};
template <class _T>
struct operand<_T, when<is_vector<_T> || is_number<_T>, void>> {
  using type = choose<__is_same(_T, bfloat), float, choose<__is_same(_T, bool), int, unpacked<_T>>>;
};
template <class _T>
struct operand<_T,
               when<!is_vector<_T> && !is_number<_T> && is_number<decltype(+value_of<_T>())>, void>>
    : operand<decltype(+value_of<_T>())> {};

// The usual arithmetic conversions, except that equal types are not promoted and scalars splat.
template <class _Void, class... _T>
struct common {};
template <class _T>
struct common<void, _T> {
  using type = _T;
};
template <class _A, class _B, class... _Rest>
struct common<decltype(void(true ? _A() : _B())), _A, _B, _Rest...>
    : common<void, decltype(true ? _A() : _B()), _Rest...> {};

// The type in which a function of `_Arity` arguments computes. Each alias exists only for the
// arguments that such a function takes.
template <int _Arity, class... _Args>
using number_type =
    when<sizeof...(_Args) == _Arity, typename common<void, typename operand<_Args>::type...>::type>;

template <class _T>
using as_real =
    when<is_real<scalar_of<_T>> || !is_vector<_T>, choose<is_real<scalar_of<_T>>, _T, float>>;
template <int _Arity, class... _Args>
using real_type = as_real<number_type<_Arity, _Args...>>;

// `fast::` and `precise::` functions are single precision, so a half argument gives a float.
template <class _T>
using as_single = choose<is_vector<_T>, _T, float>;
template <int _Arity, class... _Args>
using single_type = as_single<real_type<_Arity, _Args...>>;

template <class _T>
using as_integer = when<__is_integral(scalar_of<_T>), _T>;
template <int _Arity, class... _Args>
using integer_type = as_integer<number_type<_Arity, _Args...>>;

// A function as an object, so that calls through it stay direct.
template <auto _Function>
struct call {
  template <class... _Args>
  constexpr auto operator()(_Args... args) const {
    return _Function(args...);
  }
};

template <int _I, class _F, class... _Args>
constexpr auto __apply_to_component(_F f, _Args... args) {
  return f(__ingot::__get<_I>(args)...);
}

template <class _Result, int... _I, class _F, class... _Args>
constexpr _Result __map_components(index_list<int, _I...>, _F f, _Args... args) {
  return _Result(scalar_of<_Result>(__ingot::__apply_to_component<_I>(f, args...))...);
}

// Applies `f` to each component. Scalars among the arguments are repeated.
template <class _Result, class _F, class... _Args>
constexpr _Result __map(_F f, _Args... args) {
  if constexpr (is_vector<_Result>) {
    return __ingot::__map_components<_Result>(indices<width_of<_Result>>(), f, args...);
  } else {
    return _Result(f(args...));
  }
}

// Applies `_Function` to the components of arguments that are first converted to `_T`.
template <class _T, auto _Function, class _Result = _T, class... _Args>
constexpr _Result __lift(_Args... args) {
  return __ingot::__map<_Result>(call<_Function>(), _T(args)...);
}

// Combines the components of a vector from left to right.
template <int _I = 1, class _F, class _V, class _T>
constexpr _T __fold(_F f, _V v, _T so_far) {
  if constexpr (_I == width_of<_V>) {
    return so_far;
  } else {
    return __ingot::__fold<_I + 1>(f, v, _T(f(so_far, __ingot::__get<_I>(v))));
  }
}

}  // namespace __ingot

// Defines `name` for the arguments that `type` accepts, applying `scalar_function` to components
// converted to that type. Being variadic, it yields to any template of the user's with that name.
#define __INGOT_ELEMENTWISE(name, type, arity, scalar_function)        \
  template <class... _Args, class _T = __ingot::type<arity, _Args...>> \
  constexpr _T name(_Args... args) {                                   \
    return __ingot::__lift<_T, scalar_function>(args...);              \
  }

// The same for a scalar function that is a template over the component type.
#define __INGOT_GENERIC(name, type, arity, scalar_template) \
  __INGOT_ELEMENTWISE(name, type, arity, scalar_template<__ingot::scalar_of<_T>>)

#endif
