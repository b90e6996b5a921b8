// A CPU has no bfloat arithmetic, so it is done in float.
//
// RUN: ingot-opt %s --stop-after lower-arithmetic | FileCheck %s
// RUN: ingot-opt %s --stop-before lower-arithmetic | not FileCheck %s
//
// CHECK: fmul {{[a-z ]*}} float %
// CHECK-NOT: fmul {{[a-z ]*}} bfloat %

kernel void test(device bfloat* out, uint i [[thread_position_in_grid]]) {
  out[i] *= out[i];
}
