// Buffers and positions come from the step function's arguments.
//
// RUN: ingot-opt %s --stop-after create-thread-function | FileCheck %s
// RUN: ingot-opt %s --stop-before create-thread-function | not FileCheck %s
//
// CHECK-NOT: call {{.*}} @__ingot_position
// CHECK: load ptr, {{.*}}!invariant.load
// CHECK-NOT: call {{.*}} @__ingot_position

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = i;
}
