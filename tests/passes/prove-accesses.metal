// An index that is reduced to its array's length needs no guard, unlike any other. The
// threadgroup's size may show that too.
//
// RUN: ingot-opt %s --stop-after prove-accesses | FileCheck %s
// RUN: ingot-opt %s --stop-before prove-accesses | not FileCheck %s
// RUN: ingot-opt %s --kernel tile --threadgroup 12,7 | FileCheck %s --check-prefix=TILE
//
// TILE: ; for threadgroups up to 16, 8, 1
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
kernel void tile(device uint* out, uint2 t [[thread_position_in_threadgroup]]) {
  threadgroup uint shared[16][16];
  shared[t.y][t.x] = t.x;
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[t.x] = shared[t.x][t.y];
}
