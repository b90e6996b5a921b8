// What the body and header of a body-only kernel can use besides the standard library. The names
// are those that kernels written for MLX's `metal_kernel` expect.
#ifndef __INGOT_BODY_KERNEL_H
#define __INGOT_BODY_KERNEL_H

#include <metal_stdlib>

using namespace metal;

#include "body/bfloat.h"
#include "body/complex.h"
#include "body/indexing.h"

#define MTL_CONST constant
#define MLX_MTL_PRAGMA_UNROLL _Pragma("clang loop unroll(full)")

#define instantiate_kernel(name, function, ...) \
  template [[host_name(name)]] [[kernel]] decltype(function<__VA_ARGS__>) function<__VA_ARGS__>;

using float16_t = half;

// The sizes that MLX's own kernels are tuned with, which bodies that started as those still name.
static constant constexpr int MAX_REDUCE_SPECIALIZED_DIMS = 4, REDUCE_N_READS = 4,
                              REDUCE_N_WRITES = 4, SOFTMAX_N_READS = 4, RMS_N_READS = 4,
                              RMS_LOOPED_LIMIT = 4096;

namespace mlx {
using metal::os_log;
}

// `max` and `min` are the identities of a minimum and a maximum, so they are infinite if they can
// be.
template <class _T>
struct Limits {
  static constexpr constant _T finite_max = numeric_limits<_T>::max();
  static constexpr constant _T finite_min = numeric_limits<_T>::lowest();
  static constexpr constant _T max =
      numeric_limits<_T>::has_infinity ? numeric_limits<_T>::infinity() : finite_max;
  static constexpr constant _T min = numeric_limits<_T>::has_infinity ? _T(-max) : finite_min;
};

template <class _T>
struct Limits<complex_t<_T>> {
  static constexpr constant complex_t<_T> max = {Limits<_T>::max, Limits<_T>::max};
  static constexpr constant complex_t<_T> min = {Limits<_T>::min, Limits<_T>::min};
};

// How many elements make eight bytes.
template <class _T>
struct WorkPerThread {
  static_assert(sizeof(_T) <= 8, "WorkPerThread needs a type of at most eight bytes");
  static constexpr constant int n = 8 / sizeof(_T);
};

template <bool _Condition, class _IfTrue, class _IfFalse>
struct ConditionalType {
  using type = conditional_t<_Condition, _IfTrue, _IfFalse>;
};

template <class _T, class _U>
constexpr _T ceildiv(_T dividend, _U divisor) {
  return (dividend + divisor - 1) / divisor;
}

// A subnormal converts to true even where arithmetic would flush it to zero.
template <class _To, class _From>
_To cast_to(_From value) {
  if constexpr (!is_same_v<_To, bool>) {
    return static_cast<_To>(value);
  } else if constexpr (is_complex_v<_From>) {
    return cast_to<bool>(value.real) || cast_to<bool>(value.imag);
  } else if constexpr (is_same_v<_From, float> || is_same_v<_From, bfloat>) {
    return (as_type<uint>(float(value)) << 1) != 0;
  } else {
    return static_cast<bool>(value);
  }
}

// The second term makes up for what rounding took from the sum.
inline float log1p(float x) {
  const float sum = 1.0f + x;
  const float logarithm = precise::log(sum);
  if (sum == 1.0f) return x;
  return isfinite(logarithm) ? logarithm + (x - (sum - 1.0f)) / sum : logarithm;
}

template <class _T, enable_if_t<is_same_v<_T, bfloat>, bool> = true>
_T log1p(_T x) {
  return _T(log1p(float(x)));
}

template <class _T>
complex_t<_T> log1p(complex_t<_T> z) {
  const float x = z.real;
  const float y = z.imag;
  // |1 + z|^2 - 1 keeps its digits near z = 0, and |1 + z|^2 keeps them near z = -1.
  const float excess = fma(x, x + 2.0f, y * y);
  const float twice_real =
      fabs(excess) < 0.5f ? log1p(excess) : precise::log(fma(x + 1.0f, x + 1.0f, y * y));
  return {_T(0.5f * twice_real), _T(atan2(y, x + 1.0f))};
}

#endif
