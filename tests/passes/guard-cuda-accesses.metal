// A store is made only if its index is below the buffer's limit.
//
// RUN: ingot-opt %s --target sm_90 --stop-after guard-cuda-accesses | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before guard-cuda-accesses | not FileCheck %s
//
// CHECK-NOT: call {{.*}} @__ingot_bounded
// CHECK: icmp ult
// CHECK: br i1
// CHECK: store float 1.0

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = 1;
}
