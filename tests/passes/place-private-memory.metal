// An array with a computed index moves to the vector's private memory.
//
// RUN: ingot-opt %s --stop-after place-private-memory | FileCheck %s
// RUN: ingot-opt %s --stop-before place-private-memory | not FileCheck %s
//
// CHECK-NOT: alloca
// CHECK: store i32 7,

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  uint table[8] = {};
  table[i % 8] = 7;
  out[i] = table[out[i] % 8];
}
