// A sum over some lanes, between two long divisions and before a barrier, can confuse the
// assembler. So can any call of a function.
//
// RUN: ingot-opt %s --target sm_90 --stop-after separate-shared-routines | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before separate-shared-routines | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel calls | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel whole_warps | not FileCheck %s
//
// CHECK: ; relocatable

#include <metal_stdlib>
using namespace metal;

void divide_twice(device ulong& x, bool sums) {
  x /= x >> 9;
  if (sums) x = simd_sum(uint(x));
  threadgroup_barrier(mem_flags::mem_device);
  x /= x >> 3;
}
kernel void test(device ulong* out, uint i [[thread_position_in_grid]]) {
  divide_twice(out[i], i % 3 == 0);
}
kernel void whole_warps(device ulong* out, uint i [[thread_position_in_grid]]) {
  divide_twice(out[i], true);
}
[[gnu::noinline]] float square(float x) { return x * x; }
kernel void calls(device float* out) { *out = square(*out); }
