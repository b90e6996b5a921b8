// The kernel waits for the one before it just before it touches device memory.
//
// RUN: ingot-opt %s --target sm_90 --stop-after await-earlier-kernel | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before await-earlier-kernel | not FileCheck %s
//
// CHECK-NOT: load float
// CHECK: griddepcontrol.wait
// CHECK: load float

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] *= 3;
}
