// The step function returns at a barrier, and resumes after it.
//
// RUN: ingot-opt %s --stop-after suspend-at-barriers | FileCheck %s
// RUN: ingot-opt %s --stop-before suspend-at-barriers | not FileCheck %s
//
// CHECK: switch i32
// CHECK-NOT: call void @__ingot_threadgroup_barrier

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = i;
  threadgroup_barrier(mem_flags::mem_device);
  out[i] += out[i ^ 64];
}
