// Math functions that return a bfloat for bfloat arguments, where the standard ones return a float.
#ifndef __INGOT_BODY_BFLOAT_H
#define __INGOT_BODY_BFLOAT_H

#include <metal_stdlib>

using bfloat16_t = bfloat;

inline uint16_t bfloat16_to_uint16(bfloat x) { return as_type<uint16_t>(x); }
inline bfloat uint16_to_bfloat16(uint16_t bits) { return as_type<bfloat>(bits); }

// These are templates only so that the unused ones cost nothing to compile.
#define __INGOT_UNARY(name)        \
  template <class _Wide = float>   \
  bfloat name(bfloat x) {          \
    return bfloat(name(_Wide(x))); \
  }
#define __INGOT_BINARY(name)                 \
  template <class _Wide = float>             \
  bfloat name(bfloat x, bfloat y) {          \
    return bfloat(name(_Wide(x), _Wide(y))); \
  }
#define __INGOT_TERNARY(name)                          \
  template <class _Wide = float>                       \
  bfloat name(bfloat x, bfloat y, bfloat z) {          \
    return bfloat(name(_Wide(x), _Wide(y), _Wide(z))); \
  }

#define __INGOT_BFLOAT_MATH                                                                 \
  __INGOT_UNARY(abs)                                                                        \
  __INGOT_UNARY(acos)                                                                       \
  __INGOT_UNARY(acosh)                                                                      \
  __INGOT_UNARY(asin)                                                                       \
  __INGOT_UNARY(asinh)                                                                      \
  __INGOT_UNARY(atan)                                                                       \
  __INGOT_UNARY(atanh)                                                                      \
  __INGOT_UNARY(ceil)                                                                       \
  __INGOT_UNARY(cos)                                                                        \
  __INGOT_UNARY(cosh)                                                                       \
  __INGOT_UNARY(cospi)                                                                      \
  __INGOT_UNARY(exp)                                                                        \
  __INGOT_UNARY(exp10)                                                                      \
  __INGOT_UNARY(exp2)                                                                       \
  __INGOT_UNARY(fabs)                                                                       \
  __INGOT_UNARY(floor)                                                                      \
  __INGOT_UNARY(fract)                                                                      \
  __INGOT_UNARY(log)                                                                        \
  __INGOT_UNARY(log10)                                                                      \
  __INGOT_UNARY(log2)                                                                       \
  __INGOT_UNARY(rint)                                                                       \
  __INGOT_UNARY(round)                                                                      \
  __INGOT_UNARY(rsqrt)                                                                      \
  __INGOT_UNARY(sin)                                                                        \
  __INGOT_UNARY(sinh)                                                                       \
  __INGOT_UNARY(sinpi)                                                                      \
  __INGOT_UNARY(sqrt)                                                                       \
  __INGOT_UNARY(tan)                                                                        \
  __INGOT_UNARY(tanh)                                                                       \
  __INGOT_UNARY(tanpi)                                                                      \
  __INGOT_UNARY(trunc)                                                                      \
  __INGOT_BINARY(atan2)                                                                     \
  __INGOT_BINARY(divide)                                                                    \
  __INGOT_BINARY(fdim)                                                                      \
  __INGOT_BINARY(fmax)                                                                      \
  __INGOT_BINARY(fmin)                                                                      \
  __INGOT_BINARY(fmod)                                                                      \
  __INGOT_BINARY(max)                                                                       \
  __INGOT_BINARY(min)                                                                       \
  __INGOT_BINARY(pow)                                                                       \
  __INGOT_BINARY(powr)                                                                      \
  __INGOT_TERNARY(fma)                                                                      \
  __INGOT_TERNARY(fmax3)                                                                    \
  __INGOT_TERNARY(fmedian3)                                                                 \
  __INGOT_TERNARY(fmin3)                                                                    \
  __INGOT_TERNARY(max3)                                                                     \
  __INGOT_TERNARY(median3)                                                                  \
  __INGOT_TERNARY(min3)                                                                     \
  inline bfloat ldexp(bfloat x, int exponent) { return bfloat(ldexp(float(x), exponent)); } \
  inline bfloat frexp(bfloat x, thread int& exponent) {                                     \
    return bfloat(frexp(float(x), exponent));                                               \
  }                                                                                         \
  template <class _Wide = float>                                                            \
  bfloat nextafter(bfloat x, bfloat toward) {                                               \
    return __ingot_body::next_bfloat<_Wide>(x, toward);                                          \
  }

namespace __ingot_body {

// A float's neighbour would round back to `x`, so this steps through the bits.
template <class _Wide>
bfloat next_bfloat(bfloat x, bfloat toward) {
  const _Wide from = x;
  const _Wide to = toward;
  if (metal::isunordered(from, to)) return bfloat(from + to);
  if (from == to) return toward;
  if (from == 0) return uint16_to_bfloat16((bfloat16_to_uint16(toward) & 0x8000) | 1);
  return uint16_to_bfloat16(bfloat16_to_uint16(x) + ((from < to) == (from > 0) ? 1 : -1));
}

}  // namespace __ingot_body

namespace metal {

__INGOT_BFLOAT_MATH

namespace fast {
__INGOT_BFLOAT_MATH
}

namespace precise {
__INGOT_BFLOAT_MATH
}

}  // namespace metal

#undef __INGOT_BFLOAT_MATH
#undef __INGOT_TERNARY
#undef __INGOT_BINARY
#undef __INGOT_UNARY

#endif
