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

/// 32 x 32 sums, with a column in each lane. They lie in Intel's AMX where the compiler has that.
/// Elsewhere this computes slowly, so that tests and the sanitizer run the same kernels.
struct MatrixUnit {
  static constant constexpr uint kSide = 32;

  void start() { step<0>(); }
  void end() { step<4>(); }

  void load(thread float* sums) {
    if (step<1>(sums)) return;
    for (uint i = 0; i < kSide; ++i) held[i] = sums[i];
  }

  void store(thread float* sums) {
    if (step<3>(sums)) return;
    for (uint i = 0; i < kSide; ++i) sums[i] = held[i];
  }

  /// `left` has a word for each row, and the lanes lie along its terms. `right` has the words of
  /// the lane's column.
  void add_product(thread uint* left, thread uint* right) {
    if (step<2>(left, right)) return;
    for (uint i = 0; i < kSide; ++i) {
      for (uint k = 0; k < kSide; ++k) {
        held[i] = add_pair_products(held[i], simd_broadcast(left[i], k), right[k]);
      }
    }
  }

  template <uint Step>
  static bool step(thread void* first = nullptr, thread void* second = nullptr) {
#ifdef __INGOT__
    if (__ingot_has_matrix_unit()) {
      __ingot_matrix_unit(Step, first, second);
      return true;
    }
#endif
    return false;
  }

  float held[kSide];
};
