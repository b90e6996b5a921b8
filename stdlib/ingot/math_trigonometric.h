// Precise trigonometric functions and their inverses.
#ifndef __INGOT_MATH_TRIGONOMETRIC_H
#define __INGOT_MATH_TRIGONOMETRIC_H

#include "math_basic.h"

#pragma float_control(precise, on, push)

namespace __ingot::math {

constexpr float pi = 3.1415927f, pi_low = -8.742278e-8f;
constexpr float half_pi = pi / 2, half_pi_low = pi_low / 2;

// The angle quadrant * pi / 2 + offset, with |offset| at most about pi / 4.
struct angle {
  float offset;
  uint quadrant;
};

// Multiplies the mantissa by just those 96 bits of 2 / pi that affect the product modulo 4.
inline angle reduce_huge(float a) {
  constexpr ulong digits0 = 0x00000000a2f9836e, digits1 = 0x4e441529fc2757d1;
  constexpr ulong digits2 = 0xf534ddc0db629599, digits3 = 0x3c439041fe5163ab;
  const uint skipped = (to_bits(a) >> 23) - 120;
  const uint word = skipped / 64, shift = skipped % 64;
  const ulong first = either(word == 0, digits0, either(word == 1, digits1, digits2));
  const ulong second = either(word == 0, digits1, either(word == 1, digits2, digits3));
  const ulong third = either(word == 0, digits2, digits3);
  const ulong high = first << shift | second >> 1 >> (63 - shift);
  const ulong low = (second << shift | third >> 1 >> (63 - shift)) >> 32;

  const ulong mantissa = (to_bits(a) & 0x7fffff) | 0x800000;
  const ulong product = mantissa * high + (mantissa * low >> 32);
  const long fraction = long(product << 2);
  const float leading =
      fma(float(int(fraction >> 16) & 0xffffff), 0x1p-48f, float(int(fraction >> 40)) * 0x1p-24f);
  const float trailing = float(int(fraction) & 0xffff) * 0x1p-64f;
  return {fma(leading, half_pi, fma(leading, half_pi_low, trailing * half_pi)),
          uint((product + (1ul << 61)) >> 62)};
}

// For a >= 0.
inline angle reduce_radians(float a) {
  const float sum = fma(a, 0.63661975f, rounder);
  const float n = sum - rounder;
  angle reduced = {fma(n, 1.7151245e-15f, fma(n, -half_pi_low, fma(n, -half_pi, a))), to_bits(sum)};
  if (__builtin_expect((a > 0x1p16f) & (a < infinity), false)) reduced = reduce_huge(a);
  return reduced;
}

inline angle reduce_half_turns(float a) {
  const float within_turn = fma(trunc(0.5f * a), -2.0f, a);
  const float sum = fma(within_turn, 2.0f, rounder);
  const float r = fma(sum - rounder, -0.5f, within_turn);
  return {fma(r, pi, r * pi_low), to_bits(sum)};
}

inline float sine(angle a) {
  const float r = a.offset, z = r * r;
  // |r| <= 0.8: 4.6e-9 and 1.5e-10.
  const float odd = fma(r * z, polynomial(z, -0.0001950554f, 0.008332095f, -0.16666654f), r);
  const float even = polynomial(z, 2.441208e-05f, -0.001388713f, 0.04166664f, -0.5f, 1.0f);
  return flip_sign(either(a.quadrant & 1, even, odd), a.quadrant << 30);
}
inline float cosine(angle a) { return sine({a.offset, a.quadrant + 1}); }

inline float sin(float x) { return flip_sign(sine(reduce_radians(fabs(x))), to_bits(x)); }
inline float cos(float x) { return cosine(reduce_radians(fabs(x))); }
inline float tan(float x) {
  const angle a = reduce_radians(fabs(x));
  return flip_sign(sine(a) / cosine(a), to_bits(x));
}

// Adding zero turns -0 into +0, which gives the zeros and poles the signs that IEEE 754 asks for.
inline float sinpi(float x) {
  return flip_sign(sine(reduce_half_turns(fabs(x))) + 0.0f, to_bits(x));
}
inline float cospi(float x) { return cosine(reduce_half_turns(fabs(x))) + 0.0f; }
inline float tanpi(float x) { return sinpi(x) / cospi(x); }

// asin(a) up to 1/2, and acos(a) / 2 = asin(sqrt((1 - a) / 2)) above it.
inline float folded_asin(float a) {
  const float z = either(a > 0.5f, fma(a, -0.5f, 0.5f), a * a);
  const float r = either(a > 0.5f, sqrt(z), a);
  // r <= 1/2: 4.9e-9.
  return fma(r * z,
             polynomial(z, 0.042158306f, 0.024184778f, 0.04546915f, 0.074953094f, 0.16666752f), r);
}

inline float asin(float x) {
  const float a = fabs(x), folded = folded_asin(a);
  return copysign(either(a > 0.5f, fma(folded, -2.0f, half_pi) + half_pi_low, folded), x);
}

inline float acos(float x) {
  const float a = fabs(x), folded = folded_asin(a);
  const float outer = either(x > 0, 2.0f * folded, fma(folded, -2.0f, pi));
  return either(a > 0.5f, outer, half_pi - copysign(folded, x));
}

// The angle in the first quadrant whose tangent is `ratio`, or 1 / ratio if it is steep.
inline float first_quadrant(float ratio, bool steep) {
  const float z = ratio * ratio;
  // ratio <= 1: 1.7e-8.
  const float shallow = fma(ratio * z,
                            polynomial(z, 0.0029203598f, -0.01636652f, 0.043209426f, -0.075519934f,
                                       0.10665893f, -0.14211024f, 0.19993769f, -0.33333153f),
                            ratio);
  return either(steep, half_pi - shallow, shallow);
}

inline float atan(float x) {
  const float a = fabs(x);
  return copysign(first_quadrant(either(a > 1, 1.0f / a, a), a > 1), x);
}

inline float atan2(float y, float x) {
  const float rise = fabs(y), run = fabs(x);
  const bool steep = rise > run;
  const float ratio = either(steep, run, rise) / either(steep, rise, run);
  // Two zeros or two infinities have no ratio, but do have an angle.
  const float acute =
      first_quadrant(either(rise == run, either(run == 0, 0.0f, 1.0f), ratio), steep);
  return copysign(either(to_bits(x) & sign_bit, pi - acute, acute), y);
}

}  // namespace __ingot::math

#pragma float_control(pop)

#endif
