// Each lane loads the word that it would be sent, unless the kernel may have written it.
//
// RUN: ingot-opt %s --target sm_90 --stop-after load-shuffled-words | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before load-shuffled-words | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --overlap 0,1 --stop-after load-shuffled-words | not FileCheck %s
//
// CHECK-NOT: call i32 @__ingot_simd_shuffle
// CHECK: store i32

#include <metal_stdlib>
using namespace metal;

uint word(const device ushort* at) {
  return at[0] | uint(at[1]) << 16;
}

kernel void test(const device ushort* x, device uint* out, constant int& pitch,
                 uint i [[thread_index_in_threadgroup]]) {
  const uint one = word(x + int(i) * pitch), other = word(x + int(i + 8) * pitch);
  const uint early = simd_shuffle(i & 4 ? other : one, (i ^ 20) % 32);
  const uint late = simd_shuffle(i & 4 ? one : other, (i + 7) % 32);
  out[i] = i & 16 ? late : early;
}
