// An address into a buffer starts from the buffer with its bounds.
//
// RUN: ingot-opt %s --stop-after attach-bounds | FileCheck %s
// RUN: ingot-opt %s --stop-before attach-bounds | not FileCheck %s
//
// CHECK: [[BASE:%.+]] = call ptr @__ingot_bounded_0(ptr %out,
// CHECK: [[ADDRESS:%.+]] = getelementptr {{.*}}ptr [[BASE]],
// CHECK: store i32 7, ptr [[ADDRESS]]

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
