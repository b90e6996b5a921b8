// The names that host code has for vectors and matrices. Shared headers may define them again, so
// the compiler lets a name of the user's own hide one from this namespace.
#ifndef __INGOT_HOST_NAMES_H
#define __INGOT_HOST_NAMES_H

namespace __ingot::__host_names {

#define __INGOT_VECTOR(scalar, n)       \
  using simd_##scalar##n = scalar##n;   \
  using vector_##scalar##n = scalar##n; \
  using simd_packed_##scalar##n = packed_##scalar##n;
#define __INGOT_VECTORS(scalar) \
  __INGOT_VECTOR(scalar, 2) __INGOT_VECTOR(scalar, 3) __INGOT_VECTOR(scalar, 4)
__INGOT_VECTORS(char)
__INGOT_VECTORS(uchar)
__INGOT_VECTORS(short)
__INGOT_VECTORS(ushort)
__INGOT_VECTORS(int)
__INGOT_VECTORS(uint)
__INGOT_VECTORS(long)
__INGOT_VECTORS(ulong)
__INGOT_VECTORS(half)
__INGOT_VECTORS(float)
#undef __INGOT_VECTORS
#undef __INGOT_VECTOR

#define __INGOT_MATRIX(name)       \
  using simd_##name = metal::name; \
  using matrix_##name = metal::name;
#define __INGOT_MATRICES(prefix) \
  __INGOT_MATRIX(prefix##x2) __INGOT_MATRIX(prefix##x3) __INGOT_MATRIX(prefix##x4)
__INGOT_MATRICES(half2)
__INGOT_MATRICES(half3)
__INGOT_MATRICES(half4)
__INGOT_MATRICES(float2)
__INGOT_MATRICES(float3)
__INGOT_MATRICES(float4)
#undef __INGOT_MATRICES
#undef __INGOT_MATRIX

}  // namespace __ingot::__host_names

using namespace __ingot::__host_names;

#endif
