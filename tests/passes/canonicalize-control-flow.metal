// A switch becomes two-way branches.
//
// RUN: ingot-opt %s --stop-after canonicalize-control-flow | FileCheck %s
// RUN: ingot-opt %s --stop-before canonicalize-control-flow | not FileCheck %s
//
// CHECK-NOT: switch
// CHECK: br i1
// CHECK-NOT: switch

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  switch (i) {
    case 1: out[3] = 1; break;
    case 5: out[i] += out[0]; break;
    case 9: out[i] *= out[7]; break;
  }
}
