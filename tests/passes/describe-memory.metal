// A buffer that the kernel never writes does not change, unless it shares storage with one that it
// writes.
//
// RUN: ingot-opt %s --stop-after describe-memory | FileCheck %s
// RUN: ingot-opt %s --stop-before describe-memory | not FileCheck %s
// RUN: ingot-opt %s --stop-after describe-memory --overlap 0,1 | not FileCheck %s
//
// CHECK: load float, {{.*}}!invariant.load

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = in[i];
}
