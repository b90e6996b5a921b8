#pragma once
// Strict mode would otherwise refuse the lines that only Ingot's compiler reads.
#pragma clang system_header

/// Each word holds two bfloats. This adds the product of the high ones and that of the low ones.
inline float add_pair_products(float sum, uint a, uint b) {
#ifdef __INGOT__
  if (__ingot_has_pair_products()) return __ingot_add_pair_products(sum, a, b);
#endif
  const float2 left = float2(as_type<bfloat2>(a)), right = float2(as_type<bfloat2>(b));
  return fma(left.x, right.x, fma(left.y, right.y, sum));
}
