// A loop of constant length is unrolled and folded.
//
// RUN: ingot-opt %s --stop-after simplify | FileCheck %s
// RUN: ingot-opt %s --stop-before simplify | not FileCheck %s
//
// CHECK: store i32 45,

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  uint sum = 0;
  for (uint k = 0; k < 10; ++k) sum += k;
  out[i] = sum;
}
