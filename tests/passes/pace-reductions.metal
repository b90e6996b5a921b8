// Memory that is read before a reduction and overwritten after it gets a second barrier.
//
// RUN: ingot-opt %s --stop-after pace-reductions | FileCheck %s
// RUN: ingot-opt %s --stop-before pace-reductions | not FileCheck %s
//
// CHECK: call void @__ingot_threadgroup_barrier
// CHECK: load float
// CHECK: call void @__ingot_threadgroup_barrier
// CHECK-NEXT: @__ingot_simd_reduce_fadd

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  threadgroup float shared[256];
  shared[i % 256] = out[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  shared[i % 256] = simd_sum(shared[i % 32]);
}
