// The `fast::` functions that differ from the precise ones. They flush subnormals, but still handle
// zero, infinity, NaN and overflow.
#ifndef __INGOT_MATH_FAST_H
#define __INGOT_MATH_FAST_H

#include "math_exponential.h"
#include "math_trigonometric.h"

namespace __ingot::math::fast {

// These two follow the math mode, which may let the GPU approximate them.
inline float divide(float x, float y) { return x / y; }
inline float sqrt(float x) { return __builtin_elementwise_sqrt(x); }

}  // namespace __ingot::math::fast

#pragma float_control(precise, on, push)

namespace __ingot::math::fast {

inline float rsqrt(float x) {
  if (__ingot_on_gpu()) return __ingot_gpu_rsqrt(x);
  return 1.0f / math::sqrt(x);
}

// Exponents -127 and 128 encode zero and infinity, so underflow and overflow cost nothing more.
inline float exp2(float x) {
  if (__ingot_on_gpu()) return __ingot_gpu_exp2(x);
  const float bounded = limit(x, -127.0f, 128.0f);
  const float n = floor(bounded);
  // 0 <= bounded - n <= 1: 1.2e-7.
  const float power = polynomial(bounded - n, 0.001885465f, 0.008972953f, 0.055836305f, 0.24015267f,
                                 0.6931525f, 1.0f);
  return power * from_bits(to_bits(n + (rounder + 127.0f)) << 23);
}
inline float exp(float x) { return exp2(x * log2_e); }
inline float exp10(float x) { return exp2(x * log2_10); }

inline float log_of_normal(float x, float logarithm) {
  return either(x >= 0x1p-126f, either(x < infinity, logarithm, x),
                either(x >= 0, -infinity, not_a_number));
}
inline float log2(float x) {
  if (__ingot_on_gpu()) return __ingot_gpu_log2(x);
  const centered parts = center_normal(x);
  return log_of_normal(x, fma(log_of_mantissa(parts.mantissa), log2_e, parts.exponent));
}
inline float log(float x) {
  if (__ingot_on_gpu()) return __ingot_gpu_log2(x) * ln2;
  const centered parts = center_normal(x);
  return log_of_normal(x, fma(parts.exponent, ln2, log_of_mantissa(parts.mantissa)));
}
inline float log10(float x) { return log2(x) * log10_2; }

// Programs count on exact powers, as in `uint(pow(3.0f, 2.0f))`, and a logarithm cannot give them.
// So small whole and half exponents multiply instead, which errs by at most 9 ulp otherwise. No
// whole power above the 15th fits a float exactly, but for those of two, whose logarithm is exact.
// The exponent is nearly always the same in all lanes, so these are branches.
inline bool is_small_exponent(float y) { return (fabs(y) < 16) & (trunc(2 * y) == 2 * y); }
inline float small_power(float x, float y) {
  const uint halves = rounded_integer(2 * fabs(y) + rounder);
  const float square = x * x, fourth = square * square;
  float power = either(halves & 2, x, 1.0f) * either(halves & 4, square, 1.0f) *
                either(halves & 8, fourth, 1.0f) * either(halves & 16, fourth * fourth, 1.0f);
  if (halves & 1) power *= math::sqrt(x);
  if (y < 0) power = 1.0f / power;
  return power;
}

// A GPU's logarithm of a power of two may be a little off.
inline float large_power(float x, float y) {
  float logarithm = log2(x);
  if (__ingot_on_gpu()) logarithm = either(to_bits(x) << 9 == 0, rint(logarithm), logarithm);
  return exp2(y * logarithm);
}

inline float powr(float x, float y) {
  if (is_small_exponent(y)) return small_power(either(x < 0, not_a_number, fabs(x)), y);
  return large_power(x, y);
}
inline float any_power(float x, float y) {
  if (is_small_exponent(y)) {
    // A root of -0 or of -infinity has no sign.
    return small_power(either(trunc(y) != y, either(x == -infinity, infinity, x + 0.0f), x), y);
  }
  return signed_power(x, y, large_power(fabs(x), y));
}
// Apple's is exp2(y * log2(x)), unless its compiler has made a product of a square.
inline float pow(float x, float y) {
  if (!__ingot_is_checked()) return any_power(x, y);
  return __ingot_doubtful(any_power(x, y), (x < 0) & (trunc(y) == y) & (y != 2) | (x == 0) & (y == 0),
                          abi::doubtful_power);
}

// x as n * pi + offset. The limit matters only where x is too large to have a meaningful phase.
struct half_turns {
  float offset;
  uint sign;
};
inline half_turns reduce(float x) {
  const float sum = fma(x, 0.31830987f, rounder);
  const float n = sum - rounder;
  return {limit(fma(n, -pi_low, fma(n, -pi, x)), -1.6f, 1.6f), to_bits(sum) << 31};
}

// The GPU's own sine is within Metal's bound, but less exact than programs find a Mac's to be.
#ifdef __FAST_MATH__
constexpr constant bool prefers_gpu_sine = true;
#else
constexpr constant bool prefers_gpu_sine = false;
#endif

inline float sin(float x) {
  if (prefers_gpu_sine && __ingot_on_gpu()) return __ingot_gpu_sin(x);
  const half_turns a = reduce(x);
  const float r = a.offset, z = r * r;
  // |r| <= pi / 2: 3.5e-8, with the top coefficient lowered so that no result exceeds 1.
  return flip_sign(
      fma(r * z, polynomial(z, 2.6056e-06f, -0.00019809778f, 0.008333069f, -0.1666666f), r),
      a.sign);
}
inline float cos(float x) {
  if (prefers_gpu_sine && __ingot_on_gpu()) return __ingot_gpu_cos(x);
  const half_turns a = reduce(x);
  // |offset| <= pi / 2: 5.4e-8, absolute.
  return flip_sign(polynomial(a.offset * a.offset, 2.3189034e-05f, -0.0013855709f, 0.041663963f,
                              -0.4999993f, 1.0f),
                   a.sign);
}
inline float tan(float x) { return divide(sin(x), cos(x)); }

inline float half_exp(float a) { return exp2(fma(a, log2_e, -1.0f)); }
inline float sinh(float x) {
  const float a = fabs(x), rising = half_exp(a);
  return copysign(either(a < 1, sinh_near_zero(a), rising - divide(0.25f, rising)), x);
}
inline float cosh(float x) {
  const float rising = half_exp(fabs(x));
  return rising + divide(0.25f, rising);
}

// A rational function is cheaper than an exponential, and keeps its relative accuracy near zero.
inline float tanh(float x) {
  const float z = x * x;
  // |x| <= 9: 2.2e-8.
  const float above =
      polynomial(z, 1.3419833e-08f, 2.0661271e-05f, 0.0034989966f, 0.1338398f, 1.0f);
  const float below = polynomial(z, 7.804734e-07f, 0.0003291039f, 0.025890209f, 0.467173f, 1.0f);
  // Up to this bound the true value is far enough from 1 that rounding errors cannot pass it.
  const float result = either(fabs(x) > 7.75f, copysign(1.0f, x), divide(x * above, below));
  // Apple's is (t - 1) / (t + 1) with t = exp(2 * x), which overflows from here on.
  return __ingot_is_checked() ? __ingot_doubtful(result, x > 44.36f, abi::large_tanh) : result;
}

}  // namespace __ingot::math::fast

#pragma float_control(pop)

#endif
