// Apple's math built-ins, with which libraries write overloads for types of their own. The last
// argument picks the variant. As macros they cost nothing unless they are used.
#ifndef __INGOT_MATH_BUILTINS_H
#define __INGOT_MATH_BUILTINS_H

#include "math_fast.h"

#define __METAL_FAST_MATH__ true
#define __METAL_PRECISE_MATH__ false
#ifdef __FAST_MATH__
#define __METAL_MAYBE_FAST_MATH__ __METAL_FAST_MATH__
#else
#define __METAL_MAYBE_FAST_MATH__ __METAL_PRECISE_MATH__
#endif

namespace __ingot::math {

template <auto _Precise, auto _Fast = _Precise>
struct builtin {
  static float call(float x, bool is_fast) { return is_fast ? _Fast(x) : _Precise(x); }
  static float call(float x, float y, bool is_fast) {
    return is_fast ? _Fast(x, y) : _Precise(x, y);
  }
  static float call(float x, float y, float z, bool) { return _Precise(x, y, z); }
};

inline float frexp_builtin(float x, int* exponent) { return frexp(x, *exponent); }
inline float ldexp_builtin(float x, int k, bool) { return ldexp(x, k); }

}  // namespace __ingot::math

#define __INGOT_SAME(name) __ingot::math::builtin<__ingot::math::name>::call
#define __INGOT_EITHER(name) \
  __ingot::math::builtin<__ingot::math::name, __ingot::math::fast::name>::call

#define __metal_acos __INGOT_SAME(acos)
#define __metal_acosh __INGOT_SAME(acosh)
#define __metal_asin __INGOT_SAME(asin)
#define __metal_asinh __INGOT_SAME(asinh)
#define __metal_atan __INGOT_SAME(atan)
#define __metal_atan2 __INGOT_SAME(atan2)
#define __metal_atanh __INGOT_SAME(atanh)
#define __metal_ceil __INGOT_SAME(ceil)
#define __metal_cos __INGOT_EITHER(cos)
#define __metal_cosh __INGOT_EITHER(cosh)
#define __metal_cospi __INGOT_SAME(cospi)
#define __metal_divide __INGOT_EITHER(divide)
#define __metal_exp __INGOT_EITHER(exp)
#define __metal_exp10 __INGOT_EITHER(exp10)
#define __metal_exp2 __INGOT_EITHER(exp2)
#define __metal_fabs __INGOT_SAME(fabs)
#define __metal_floor __INGOT_SAME(floor)
#define __metal_fma metal::fma
#define __metal_fmax __INGOT_SAME(fmax)
#define __metal_fmax3 __INGOT_SAME(fmax3)
#define __metal_fmedian3 __INGOT_SAME(fmedian3)
#define __metal_fmin __INGOT_SAME(fmin)
#define __metal_fmin3 __INGOT_SAME(fmin3)
#define __metal_fmod __INGOT_SAME(fmod)
#define __metal_fract __INGOT_SAME(fract<float>)
#define __metal_frexp __ingot::math::frexp_builtin
#define __metal_ldexp __ingot::math::ldexp_builtin
#define __metal_log __INGOT_EITHER(log)
#define __metal_log10 __INGOT_EITHER(log10)
#define __metal_log2 __INGOT_EITHER(log2)
#define __metal_nextafter __ingot::math::nextafter<float>
#define __metal_pow __INGOT_EITHER(pow)
#define __metal_powr __INGOT_EITHER(powr)
#define __metal_rint __INGOT_SAME(rint)
#define __metal_round __INGOT_SAME(round)
#define __metal_rsqrt __INGOT_EITHER(rsqrt)
#define __metal_sin __INGOT_EITHER(sin)
#define __metal_sinh __INGOT_EITHER(sinh)
#define __metal_sinpi __INGOT_SAME(sinpi)
#define __metal_sqrt __INGOT_EITHER(sqrt)
#define __metal_tan __INGOT_EITHER(tan)
#define __metal_tanh __INGOT_EITHER(tanh)
#define __metal_tanpi __INGOT_SAME(tanpi)
#define __metal_trunc __INGOT_SAME(trunc)

#endif
