// The vectors and matrices that a host shares with its kernels, in MSL's layouts.
#pragma once

#define INGOT_SIMD_VECTOR(name, scalar, width)                               \
  typedef scalar simd_##name##width __attribute__((ext_vector_type(width))); \
  typedef simd_##name##width vector_##name##width;                           \
  INGOT_SIMD_ALIAS(name##width)
#define INGOT_SIMD_VECTORS(name, scalar)                                                     \
  INGOT_SIMD_VECTOR(name, scalar, 2)                                                         \
  INGOT_SIMD_VECTOR(name, scalar, 3)                                                         \
  INGOT_SIMD_VECTOR(name, scalar, 4)                                                         \
  static inline simd_##name##2 simd_make_##name##2(scalar x, scalar y) {                     \
    return (simd_##name##2){x, y};                                                           \
  }                                                                                          \
  static inline simd_##name##3 simd_make_##name##3(scalar x, scalar y, scalar z) {           \
    return (simd_##name##3){x, y, z};                                                        \
  }                                                                                          \
  static inline simd_##name##4 simd_make_##name##4(scalar x, scalar y, scalar z, scalar w) { \
    return (simd_##name##4){x, y, z, w};                                                     \
  }
#define INGOT_SIMD_MATRIX(across, down)                         \
  typedef struct {                                              \
    simd_float##down columns[across];                           \
  } simd_float##across##x##down, matrix_float##across##x##down; \
  INGOT_SIMD_ALIAS(float##across##x##down)
#define INGOT_SIMD_MATRICES(across) \
  INGOT_SIMD_MATRIX(across, 2) INGOT_SIMD_MATRIX(across, 3) INGOT_SIMD_MATRIX(across, 4)
#ifdef __cplusplus
#define INGOT_SIMD_ALIAS(name) \
  namespace simd {             \
  using name = simd_##name;    \
  }
#else
#define INGOT_SIMD_ALIAS(name)
#endif

INGOT_SIMD_VECTORS(char, signed char)
INGOT_SIMD_VECTORS(uchar, unsigned char)
INGOT_SIMD_VECTORS(short, short)
INGOT_SIMD_VECTORS(ushort, unsigned short)
INGOT_SIMD_VECTORS(int, int)
INGOT_SIMD_VECTORS(uint, unsigned)
INGOT_SIMD_VECTORS(long, long)
INGOT_SIMD_VECTORS(ulong, unsigned long)
INGOT_SIMD_VECTORS(float, float)
INGOT_SIMD_MATRICES(2)
INGOT_SIMD_MATRICES(3)
INGOT_SIMD_MATRICES(4)

#undef INGOT_SIMD_ALIAS
#undef INGOT_SIMD_MATRICES
#undef INGOT_SIMD_MATRIX
#undef INGOT_SIMD_VECTORS
#undef INGOT_SIMD_VECTOR
