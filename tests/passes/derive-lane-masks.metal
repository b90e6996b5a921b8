// A reduction behind a branch takes the lanes of that branch.
//
// RUN: ingot-opt %s --target sm_90 --stop-after derive-lane-masks | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before derive-lane-masks | not FileCheck %s
//
// CHECK: call {{.*}}ballot
// CHECK: @__ingot_simd_reduce_fadd{{.*}} [ "ingot.lanes"(i32 %

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  if (i % 3 == 0) out[i] = simd_sum(out[i]);
}
