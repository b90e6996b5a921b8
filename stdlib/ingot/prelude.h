// What MSL offers with no #include: scalar and vector types, `as_type` and memory scopes. Every
// source sees this file.
//
// Template parameters throughout the library are reserved names, because users define macros such
// as `T` and `N` on the command line. So are the functions of namespace `__ingot` itself,
// which argument-dependent lookup finds through any vector.
#ifndef __INGOT_PRELUDE_H
#define __INGOT_PRELUDE_H

#include "primitives.h"
#include "scalars.h"
#include "vector.h"

#define METAL_FUNC inline __attribute__((__always_inline__))

namespace __ingot::types {

using __ingot::packed_vec;
using __ingot::vec;

#define __INGOT_VECTOR_NAMES(scalar)                \
  using scalar##2 = vec<scalar, 2>;                 \
  using scalar##3 = vec<scalar, 3>;                 \
  using scalar##4 = vec<scalar, 4>;                 \
  using packed_##scalar##2 = packed_vec<scalar, 2>; \
  using packed_##scalar##3 = packed_vec<scalar, 3>; \
  using packed_##scalar##4 = packed_vec<scalar, 4>;
__INGOT_VECTOR_NAMES(bool)
__INGOT_VECTOR_NAMES(char)
__INGOT_VECTOR_NAMES(uchar)
__INGOT_VECTOR_NAMES(short)
__INGOT_VECTOR_NAMES(ushort)
__INGOT_VECTOR_NAMES(int)
__INGOT_VECTOR_NAMES(uint)
__INGOT_VECTOR_NAMES(long)
__INGOT_VECTOR_NAMES(ulong)
__INGOT_VECTOR_NAMES(half)
__INGOT_VECTOR_NAMES(bfloat)
__INGOT_VECTOR_NAMES(float)
#undef __INGOT_VECTOR_NAMES

template <class _To, class _From>
constexpr unqualified<_To> as_type(_From value) {
  static_assert(sizeof(_To) == sizeof(_From), "as_type needs types of equal size");
  return __builtin_bit_cast(unqualified<_To>, value);
}

}  // namespace __ingot::types

namespace metal {

using namespace __ingot::types;

enum thread_scope {
  thread_scope_thread = 0,
  thread_scope_threadgroup = 1,
  thread_scope_device = 2,
  thread_scope_simdgroup = 4,
};

}  // namespace metal

#endif
