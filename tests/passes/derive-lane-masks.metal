// A reduction behind a branch takes the lanes of that branch. Where a `continue` tangles the
// branches, they are restructured, and an assignment stays in its place.
//
// RUN: ingot-opt %s --target sm_90 --stop-after derive-lane-masks | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before derive-lane-masks | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel tangled --stop-after derive-lane-masks | FileCheck %s --check-prefix=TANGLED
//
// TANGLED: {{^}}if.end{{[0-9]+}}.i:
// TANGLED-NOT: {{^}}{{.*}}:
// TANGLED: trunc {{.*}} to i16
// CHECK: call {{.*}}ballot
// CHECK: @__ingot_simd_reduce_fadd{{.*}} [ "ingot.lanes"(i32 %

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  if (i % 3 == 0) out[i] = simd_sum(out[i]);
}
kernel void tangled(device const uint* x, device uint* y, uint i [[thread_position_in_grid]]) {
  ushort last = 99;
  uint sum = 0;
  for (uint k = 0; k < x[0]; ++k) {
    if ((i + k) % 5 == 0) {
      sum += x[k];
    } else {
      if (i % 2 && x[i + k] % 3) {
        sum += x[k + 1];
        if (x[i + 2 * k] % 4 == 0) {
          sum *= 3;
          continue;
        }
      }
      last = k;
    }
    sum += simd_sum(k);
  }
  y[i] = sum * 100 + last;
}
