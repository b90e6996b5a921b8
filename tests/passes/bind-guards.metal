// Each access has a call of `bounded` to itself.
//
// RUN: ingot-opt %s --stop-after bind-guards | FileCheck %s
// RUN: ingot-opt %s --stop-before bind-guards | not FileCheck %s
//
// CHECK: [[ADDRESS:%.+]] = call ptr @__ingot_bounded
// CHECK: store i32 7, ptr [[ADDRESS]]

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
