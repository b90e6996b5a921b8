// A large function with few calls is inlined too. With many it stays a call, unless it is handed
// the locals of a kernel that multiplies tiles.
//
// RUN: ingot-opt %s --stop-after inline-large-calls | FileCheck %s
// RUN: ingot-opt %s --stop-before inline-large-calls | not FileCheck %s
// RUN: ingot-opt %s --kernel many --stop-after inline-large-calls | not FileCheck %s
// RUN: ingot-opt %s --kernel tiles --stop-after inline-large-calls | FileCheck %s
//
// CHECK-NOT: call {{.*}}scramble
// CHECK: ret void
// CHECK-NOT: call {{.*}}scramble

#include <metal_stdlib>
using namespace metal;

#define FOUR(step) step step step step
void scramble(thread uint& x) { FOUR(FOUR(FOUR(FOUR(x = (x ^ x >> 7) * 9 + 1;)))) }
kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  FOUR(scramble(i);)
  *out = i;
}
kernel void many(device uint* out, uint i [[thread_position_in_grid]]) {
  FOUR(FOUR(FOUR(scramble(i);)))
  *out = i;
}
kernel void tiles(device float* out, uint i [[thread_position_in_grid]]) {
  FOUR(FOUR(FOUR(scramble(i);)))
  simdgroup_float8x8 tile(i);
  simdgroup_multiply(tile, tile, tile);
  simdgroup_store(tile, out);
}
