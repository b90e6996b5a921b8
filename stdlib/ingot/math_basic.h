// Exact operations on a float: rounding, remainders and its exponent. Also the helpers that the
// transcendental functions share.
//
// The math headers avoid branches and tables, because the CPU back end runs them on a whole vector
// of lanes at once.
#ifndef __INGOT_MATH_BASIC_H
#define __INGOT_MATH_BASIC_H

#pragma float_control(precise, on, push)

namespace __ingot::math {

constexpr float infinity = __builtin_inff();
constexpr float not_a_number = __builtin_nanf("");
constexpr uint sign_bit = 0x80000000;

// Adding this rounds a float below 2^22 to an integer, which then sits in the sum's low bits. That
// is cheaper than a conversion, which must saturate.
constexpr float rounder = 0x1.8p23f;

constexpr uint to_bits(float x) { return __builtin_bit_cast(uint, x); }
constexpr float from_bits(uint bits) { return __builtin_bit_cast(float, bits); }
constexpr int rounded_integer(float sum) { return int(to_bits(sum) - to_bits(rounder)); }
constexpr float flip_sign(float x, uint sign) { return from_bits(to_bits(x) ^ (sign & sign_bit)); }
// For exponents from -126 to 127.
constexpr float power_of_two(int exponent) { return from_bits(uint(exponent + 127) << 23); }

// Both sides are evaluated, which keeps a choice from becoming a branch.
template <class _T>
constexpr _T either(bool condition, _T then, _T otherwise) {
  return condition ? then : otherwise;
}

// Unlike `clamp`, this lets NaN through.
template <class _T>
constexpr _T limit(_T x, _T low, _T high) {
  x = x < low ? low : x;
  return x > high ? high : x;
}

inline float fabs(float x) { return __builtin_fabsf(x); }
inline float copysign(float x, float y) { return __builtin_copysignf(x, y); }
inline float fma(float a, float b, float c) { return __builtin_elementwise_fma(a, b, c); }
inline float fmin(float x, float y) { return __builtin_fminf(x, y); }
inline float fmax(float x, float y) { return __builtin_fmaxf(x, y); }
inline float fmin3(float x, float y, float z) { return fmin(x, fmin(y, z)); }
inline float fmax3(float x, float y, float z) { return fmax(x, fmax(y, z)); }
inline float fmedian3(float x, float y, float z) { return fmax(fmin(x, y), fmin(fmax(x, y), z)); }
inline float floor(float x) { return __builtin_floorf(x); }
inline float ceil(float x) { return __builtin_ceilf(x); }
inline float trunc(float x) { return __builtin_truncf(x); }
inline float rint(float x) { return __builtin_rintf(x); }
inline float sqrt(float x) { return __builtin_elementwise_sqrt(x); }
inline float divide(float x, float y) { return x / y; }
inline float fdim(float x, float y) { return either(x <= y, 0.0f, x - y); }

// a * b + c for halves or bfloats, as a float from which one more rounding gives the correctly
// rounded result. Their product is exact in a float, so only the sum rounds. If that lands on what
// may be a tie in the narrow type, it moves one step toward the true value.
inline float fma_for_narrowing(float a, float b, float c) {
  const float product = a * b;
  const float sum = fma(a, b, c);
  const float c_part = sum - product;
  const float lost = (product - (sum - c_part)) + (c - c_part);
  const bool moves = ((to_bits(sum) & 0xfff) == 0) & ((lost < 0) | (lost > 0));
  return from_bits(to_bits(sum) + either(moves, either((lost < 0) == (sum < 0), 1, -1), 0));
}

inline half half_fma(half a, half b, half c) {
  if (__ingot_on_gpu()) return __builtin_elementwise_fma(a, b, c);
  return half(fma_for_narrowing(a, b, c));
}

// Adding a full half would carry the float just below 0.5 up to 1.
inline float round(float x) { return trunc(x + copysign(0x1.fffffep-2f, x)); }

// The coefficients run from the highest power down. Those in these headers are minimax fits, on the
// interval and with the relative error stated beside them.
template <class... _Rest>
float polynomial(float x, float sum, _Rest... rest) {
  ((sum = __builtin_elementwise_fma(sum, x, rest)), ...);
  return sum;
}

// One Newton step on an exactly computed residual gives the correctly rounded result.
inline float rsqrt(float x) {
  const float y = 1.0f / sqrt(x);
  const float root = x * y;
  const float residual = fma(-fma(x, y, -root), y, fma(-root, y, 1.0f));
  const float refined = fma(residual * fma(residual, 0.375f, 0.5f), y, y);
  return either(refined == refined, refined, y);
}

// The small factors come first, so only the last product can round.
inline float ldexp(float x, int k) {
  const int last = limit(k, -126, 127);
  const int middle = limit(k - last, -126, 127);
  const int first = limit(k - last - middle, -126, 127);
  return x * power_of_two(first) * power_of_two(middle) * power_of_two(last);
}

inline float frexp(float x, int& exponent) {
  const bool subnormal = fabs(x) < 0x1p-126f;
  const uint bits = to_bits(x * either(subnormal, 0x1p24f, 1.0f));
  const bool ordinary = (x != 0) & (fabs(x) < infinity);
  exponent = either(ordinary, int(bits >> 23 & 255) - either(subnormal, 150, 126), 0);
  return either(ordinary, from_bits((bits & 0x807fffff) | 0x3f000000), x);
}

inline int ilogb(float x) {
  int exponent;
  frexp(x, exponent);
  return either(x == 0, -__INT_MAX__ - 1, either(fabs(x) < infinity, exponent - 1, __INT_MAX__));
}

// Long division in digits of 21 bits. One round is enough unless the quotient is huge.
inline float fmod(float x, float y) {
  const float divisor = fabs(y);
  float rest = either((fabs(x) < infinity) & (divisor > 0), fabs(x), not_a_number);
  while (rest >= divisor) {
    float step = divisor;
    if (rest > divisor * 0x1p22f) step = ldexp(divisor, ilogb(rest) - ilogb(divisor) - 21);
    rest = fma(-trunc(rest / step), step, rest);
    rest += either(rest < 0, step, 0.0f);
  }
  return copysign(rest, x);
}

template <class _T>
_T nextafter(_T x, _T y) {
  using _Bits = bits_of<_T>;
  const _Bits toward_sign = __builtin_bit_cast(_Bits, y) & _Bits(1u << (8 * sizeof(_T) - 1));
  const _Bits stepped = __builtin_bit_cast(_Bits, x) + either((x < y) == (x > 0), 1, -1);
  const _T next = __builtin_bit_cast(_T, either<_Bits>(x == 0, toward_sign | 1, stepped));
  return either<_T>((x != x) | (y != y), _T(not_a_number), either(x == y, y, next));
}

// A tiny negative x would otherwise round up to 1.
template <class _T>
_T fract(_T x) {
  const _T below_one =
      __builtin_bit_cast(_T, bits_of<_T>(__builtin_bit_cast(bits_of<_T>, _T(1)) - 1));
  const _T fraction = _T(float(x) - floor(x));
  return either(fraction > below_one, below_one, fraction);
}

inline float signed_fraction(float x) {
  return copysign(either(fabs(x) == infinity, 0.0f, x - trunc(x)), x);
}

}  // namespace __ingot::math

#pragma float_control(pop)

#endif
