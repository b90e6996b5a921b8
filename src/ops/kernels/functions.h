// The element-wise functions, on widened operands.
#pragma once

#include "common.h"
#include "fp8.h"

/// Highest power first.
template <typename... Rest>
float horner(float x, float sum, float next, Rest... rest) {
  if constexpr (sizeof...(Rest) == 0) {
    return fma(sum, x, next);
  } else {
    return horner(x, fma(sum, x, next), rest...);
  }
}

/// For a >= 0, to within an absolute 2e-7. The polynomial is a minimax fit of log2(erfc(a)) / a up
/// to 4, and falls steeply beyond.
inline float complementary_erf(float a) {
  return fast::exp2(a * horner(a, -4.21552177e-05f, 0.000422479789f, -0.00142464472f,
                               -0.00086572906f, 0.0283213537f, -0.148507386f, -0.91841197f,
                               -1.62790883f));
}

/// The share of a normal distribution above a >= 0, likewise, to within 5e-5 of it plus 2e-8 / a.
inline float rough_normal_tail(float a) {
  return fast::exp2(
      horner(a, -0.0003690166f, 0.0062978316f, -0.049828547f, -0.46191246f, -1.1502935f, -1.0f));
}

inline float rough_quotient(float a, float b) {
#pragma METAL fp math_mode(fast)
  return a / b;
}

/// Unsigned arithmetic wraps, and the small types would be promoted to `int`.
template <typename T>
using Wrapping = conditional_t<is_same_v<T, float>, float, conditional_t<sizeof(T) == 8, ulong, uint>>;

/// `Result` is the dtype that the value will be rounded to. A short one hides the error of the fast
/// functions.
template <typename Result>
struct Elementwise {
  static constant constexpr bool coarse = is_short_float<Result>;

#define BINARY(name, ...)       \
  template <typename T>         \
  static auto name(T a, T b) { \
    return __VA_ARGS__;         \
  }
#define UNARY(name, ...)   \
  template <typename T>    \
  static auto name(T x) { \
    return __VA_ARGS__;    \
  }
  BINARY(add, Wrapping<T>(a) + Wrapping<T>(b))
  BINARY(subtract, Wrapping<T>(a) - Wrapping<T>(b))
  BINARY(multiply, Wrapping<T>(a) * Wrapping<T>(b))
  BINARY(divide, a / b)
  BINARY(minimum, a < b || a != a ? a : b)
  BINARY(maximum, a > b || a != a ? a : b)
  BINARY(equal, a == b)
  BINARY(not_equal, a != b)
  BINARY(less, a < b)
  BINARY(less_equal, a <= b)
  BINARY(greater, a > b)
  BINARY(greater_equal, a >= b)
  BINARY(logical_and, a && b)
  BINARY(logical_or, a || b)
  BINARY(bitwise_and, a & b)
  BINARY(bitwise_or, a | b)
  BINARY(bitwise_xor, a ^ b)
  BINARY(left_shift, ulong(b) < 8 * sizeof(T) ? Wrapping<T>(a) << b : 0)
  BINARY(right_shift, ulong(b) < 8 * sizeof(T) ? T(a >> b) : T(a < 0 ? -1 : 0))
  BINARY(sigmoid_multiply, logistic(a, b))

  UNARY(negative, -Wrapping<T>(x))
  UNARY(square, multiply(x, x))
  UNARY(sign, x > 0 ? T(1) : x < 0 ? T(-1) : x)
  UNARY(relu, x < 0 ? T(0) : x)
  UNARY(abs, x < 0 ? negative(x) : Wrapping<T>(x))
  UNARY(floor, x)
  UNARY(ceil, x)
  UNARY(round, x)
  UNARY(logical_not, !x)
  UNARY(bitwise_not, (is_same_v<T, bool> ? T(!x) : T(~Wrapping<T>(x))))
  UNARY(isnan, metal::isnan(x))
  UNARY(isinf, metal::isinf(x))
  UNARY(isfinite, metal::isfinite(x))
  UNARY(reciprocal, 1.0f / x)
  UNARY(sqrt, precise::sqrt(x))
  UNARY(rsqrt, 1.0f / precise::sqrt(x))
  UNARY(exp, is_same_v<Result, half> ? fast::exp(x) : precise::exp(x))
  UNARY(log, precise::log(x))
  UNARY(log2, precise::log2(x))
  UNARY(log10, precise::log10(x))
  UNARY(sin, precise::sin(x))
  UNARY(cos, precise::cos(x))
  UNARY(tan, precise::tan(x))
#ifdef __INGOT__
  UNARY(tanh, fast::tanh(x))
#else
  // Apple's overflows into NaN above about 44, and a float's is 1 from 10 on.
  UNARY(tanh, fast::tanh(fabs(x) > 10 ? copysign(10.0f, x) : x))
#endif
  UNARY(sigmoid, logistic(x, 1.0f))
  UNARY(silu, logistic(x, x))
  // (1 + tanh(u)) / 2 is sigmoid(2 * u), which does not cancel for negative x.
  UNARY(gelu_tanh, logistic(x * fma(x * x, 2 * 0.7978846f * 0.044715f, 2 * 0.7978846f), x))
#undef BINARY
#undef UNARY

  static float abs(float x) { return fabs(x); }
  static float floor(float x) { return metal::floor(x); }
  static float ceil(float x) { return metal::ceil(x); }
  static float round(float x) { return rint(x); }

  template <typename T>
  static T clip(T x, T low, T high) {
    return minimum(maximum(x, low), high);
  }

  template <typename T>
  static T where(bool condition, T a, T b) {
    return condition ? a : b;
  }

  /// `factor * sigmoid(x)`.
  static float logistic(float x, float factor) {
    if (coarse) return rough_quotient(factor, 1.0f + fast::exp(-x));
    return factor / (1.0f + precise::exp(-x));
  }

  static float erf(float x) {
    const float near_zero = x * horner(x * x, 7.85373049e-05f, -0.000801015762f, 0.00518832402f,
                                       -0.026853811f, 0.112835854f, -0.37612626f, 1.12837911f);
    const float a = fabs(x);
    return a < 1 ? near_zero : copysign(1 - complementary_erf(a), x);
  }

  static float gelu(float x) {
    const float a = fabs(x);
    const float tail = coarse ? rough_normal_tail(a) : 0.5f * complementary_erf(a * M_SQRT1_2_F);
    return x * (x < 0 ? tail : 1 - tail);
  }

  // Dividing by the argument that was really used cancels the error of rounding it.
  static float log1p(float x) {
    const float rounded = 1 + x;
    return rounded == 1 || x == INFINITY ? x : precise::log(rounded) * (x / (rounded - 1));
  }
  static float expm1(float x) {
    const float rounded = precise::exp(x);
    if (!(fabs(x) < 1)) return rounded - 1;
    return rounded == 1 ? x : (rounded - 1) * (x / precise::log(rounded));
  }

  static float remainder(float a, float b) {
    const float rest = precise::fmod(a, b);
    if (rest == 0) return copysign(0.0f, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
  }
  template <typename T>
  static T remainder(T a, T b) {
    if (b == 0 || (is_signed_v<T> && b == T(-1))) return 0;
    const T rest = a - a / b * b;
    return rest != 0 && (rest < 0) != (b < 0) ? T(rest + b) : rest;
  }

  // Flooring the rounded quotient would disagree with `remainder` just below a whole number.
  static float floor_divide(float a, float b) {
    if (b == 0) return a / b;
    const float rest = precise::fmod(a, b);
    return rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0) ? 1 : 0);
  }
  template <typename T>
  static T floor_divide(T a, T b) {
    if (b == 0) return 0;
    if (is_signed_v<T> && b == T(-1)) return negative(a);
    const T quotient = a / b;
    return quotient * b != a && (a < 0) != (b < 0) ? T(quotient - 1) : quotient;
  }

  static uint to_fp8(float x) { return encode_e4m3(x); }
  static float from_fp8(uchar x) { return decode_e4m3(x); }

  static float power(float a, float b) { return precise::pow(a, b); }
  template <typename T>
  static Wrapping<T> power(T a, T b) {
    if (b < 0 && a != 1 && a != T(-1)) return 0;
    Wrapping<T> result = 1, base = a;
    for (Wrapping<T> rest = b < 0 ? b & 1 : b; rest != 0; rest >>= 1) {
      if (rest & 1) result *= base;
      base *= base;
    }
    return result;
  }
};
