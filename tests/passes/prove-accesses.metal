// An index that is reduced to its array's length needs no guard, unlike any other.
//
// RUN: ingot-opt %s --stop-after prove-accesses | FileCheck %s
// RUN: ingot-opt %s --stop-before prove-accesses | not FileCheck %s
//
// CHECK: store i32 7, {{.*}}!ingot.inside
// CHECK: store i32 9, {{[^!]*(![a-z.]+ ![0-9]+, )*}}
// CHECK-NOT: !ingot.inside
// CHECK: barrier

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  threadgroup uint shared[64];
  shared[i % 64] = 7;
  shared[i] = 9;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = shared[0];
}
