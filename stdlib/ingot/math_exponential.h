// Precise exponentials, logarithms, powers and hyperbolic functions.
#ifndef __INGOT_MATH_EXPONENTIAL_H
#define __INGOT_MATH_EXPONENTIAL_H

#include "math_basic.h"

#pragma float_control(precise, on, push)

namespace __ingot::math {

constexpr float ln2 = 0.6931472f;
constexpr float log2_e = 1.442695f;
constexpr float log2_10 = 3.321928f;
constexpr float log10_2 = 0.30103f;

// Two factors reach both the subnormals and the top binade.
inline float scale(float x, int exponent) {
  const int part = exponent >> 1;
  return x * power_of_two(part) * power_of_two(exponent - part);
}

// e^x * 2^bias.
inline float scaled_exp(float x, int bias) {
  const float bounded = limit(x, -104.0f, 90.0f);
  const float sum = fma(bounded, log2_e, rounder);
  const float n = sum - rounder;
  const float r = fma(n, 1.9046542e-9f, fma(n, -ln2, bounded));
  // |r| <= ln(2) / 2: 3.1e-9.
  const float power = polynomial(r, 0.0013819513f, 0.0083686905f, 0.04166828f, 0.16666521f,
                                 0.49999994f, 1.0f, 1.0f);
  // Masked scores are often -infinity, and a product that underflows is slow on some CPUs.
  return scale(either(x < -104.0f, 0.0f, power), rounded_integer(sum) + bias);
}

// 2^(high + low), where `low` is far smaller than `high`.
inline float exp2_of_sum(float high, float low) {
  const float bounded = limit(high, -151.0f, 129.0f);
  const float sum = bounded + rounder;
  const float r = (bounded - (sum - rounder)) + either(bounded == high, low, 0.0f);
  // |r| <= 1/2: 3e-9.
  const float power = polynomial(r, 0.00015326792f, 0.0013391025f, 0.009618506f, 0.055503596f,
                                 0.24022648f, 0.6931472f, 1.0f);
  return scale(either(high < -151.0f, 0.0f, power), rounded_integer(sum));
}

inline float exp(float x) { return scaled_exp(x, 0); }
inline float exp2(float x) { return exp2_of_sum(x, -0.0f); }
inline float exp10(float x) {
  const float high = x * log2_10;
  return exp2_of_sum(high, fma(x, 7.059537e-8f, fma(x, log2_10, -high)));
}

// A positive number as mantissa * 2^exponent, with the mantissa between sqrt(1/2) and sqrt(2).
struct centered {
  float mantissa;
  float exponent;
};

inline centered center_normal(float x) {
  const int exponent = int(to_bits(x) - 0x3f3504f3) >> 23;
  return {from_bits(to_bits(x) - (uint(exponent) << 23)), float(exponent)};
}

inline centered center(float x) {
  const bool subnormal = x < 0x1p-126f;
  const centered parts = center_normal(x * either(subnormal, 0x1p24f, 1.0f));
  return {parts.mantissa, parts.exponent - either(subnormal, 24.0f, 0.0f)};
}

// sqrt(1/2) <= mantissa <= sqrt(2): 3e-8.
inline float log_of_mantissa(float mantissa) {
  const float f = mantissa - 1.0f;
  return fma(f * f,
             polynomial(f, 0.087394305f, -0.1430936f, 0.14916925f, -0.16570109f, 0.19962151f,
                        -0.25001782f, 0.33333948f, -0.4999999f),
             f);
}

// Supplies the logarithm of zero, negative numbers, infinity and NaN.
inline float log_in_domain(float x, float logarithm) {
  return either(x > 0, either(x < infinity, logarithm, x), either(x == 0, -infinity, not_a_number));
}

inline float log(float x) {
  const centered parts = center(x);
  return log_in_domain(x, fma(parts.exponent, ln2, log_of_mantissa(parts.mantissa)));
}
inline float log2(float x) {
  const centered parts = center(x);
  return log_in_domain(x, fma(log_of_mantissa(parts.mantissa), log2_e, parts.exponent));
}
inline float log10(float x) {
  const centered parts = center(x);
  const float low =
      fma(log_of_mantissa(parts.mantissa), 0.4342945f, parts.exponent * -1.4320989e-8f);
  return log_in_domain(x, fma(parts.exponent, log10_2, low));
}

// x^y for x >= 0. The exponential magnifies an error in y * log2(x) up to 128 times, so that
// product is carried as the sum of two floats, from log(m) = 2 atanh(s) with s = (m - 1) / (m + 1).
inline float powr(float x, float y) {
  const centered parts = center(x);
  const float numerator = parts.mantissa - 1.0f;
  const float denominator = parts.mantissa + 1.0f;
  const float denominator_low = parts.mantissa - (denominator - 1.0f);
  const float reciprocal = 1.0f / denominator;
  const float s = numerator * reciprocal;
  const float s_low = fma(-s, denominator_low, fma(-s, denominator, numerator)) * reciprocal;
  const float z = s * s;
  // |s| <= 0.1716: 2.5e-11.
  const float series = polynomial(z, 0.12140051f, 0.14249381f, 0.20000486f, 0.3333333f);
  const float tail = fma(s * z, series, fma(s_low, z, s_low));

  constexpr float factor = 2.88539f, factor_low = 3.851926e-8f;  // 2 / ln(2)
  const float head = fma(s, factor, parts.exponent);
  const float rest = fma(tail, factor, fma(s, factor_low, fma(s, factor, parts.exponent - head)));
  const float high = log_in_domain(x, head + rest);
  const float low = (head - high) + rest;

  const float product = y * high;
  return exp2_of_sum(product, fma(y, low, fma(y, high, -product)));
}

// Extends `magnitude`, which is |x|^y, to negative x and to the cases that C defines as 1.
inline float signed_power(float x, float y, float magnitude) {
  const bool whole = trunc(y) == y;
  const float halved = 0.5f * y;
  const bool odd = whole & (trunc(halved) != halved);
  magnitude = either((y == 0) | (x == 1) | ((x == -1) & whole), 1.0f, magnitude);
  return either((x < 0) & (x > -infinity) & !whole, not_a_number,
                flip_sign(magnitude, either(odd, to_bits(x), 0u)));
}

inline float pow(float x, float y) { return signed_power(x, y, powr(fabs(x), y)); }

// |x| <= 1: 2.4e-8.
inline float sinh_near_zero(float x) {
  const float z = x * x;
  return fma(x * z, polynomial(z, 0.00020373079f, 0.0083302725f, 0.16666716f), x);
}

inline float sinh(float x) {
  const float a = fabs(x);
  const float rising = scaled_exp(a, -1);
  return copysign(either(a < 1, sinh_near_zero(a), rising - 0.25f / rising), x);
}

inline float cosh(float x) {
  const float rising = scaled_exp(fabs(x), -1);
  return rising + 0.25f / rising;
}

inline float tanh(float x) {
  const float a = fabs(x);
  const float z = a * a;
  // a <= 0.625: 4.5e-9.
  const float near =
      fma(a * z,
          polynomial(z, -0.005692296f, 0.020628167f, -0.053736515f, 0.13331406f, -0.3333328f), a);
  const float far = 1.0f - 2.0f / (exp(2.0f * limit(a, 0.0f, 10.0f)) + 1.0f);
  return copysign(either(a < 0.625f, near, far), x);
}

// log(1 + u) without losing a small u to the addition, or log(2 * large) if `large` is so big that
// u is not needed and may have overflowed.
inline float log_one_plus(float u, float large) {
  const bool is_large = large > 0x1p13f;
  const float sum = 1.0f + u;
  const float lost = (u - (sum - 1.0f)) / sum;
  return log(either(is_large, large, sum)) + either(is_large, ln2, lost);
}

inline float asinh(float x) {
  const float a = fabs(x);
  return copysign(log_one_plus(fma(a, a / (1.0f + sqrt(fma(a, a, 1.0f))), a), a), x);
}

inline float acosh(float x) {
  const float t = x - 1.0f;
  return either(t < 0, not_a_number, log_one_plus(t + sqrt(fma(t, t, t + t)), x));
}

inline float atanh(float x) {
  const float a = fabs(x);
  return copysign(either(a == 1, infinity, 0.5f * log_one_plus((a + a) / (1.0f - a), 0.0f)), x);
}

}  // namespace __ingot::math

#pragma float_control(pop)

#endif
