// An initializer that calls a function becomes a constant.
//
// RUN: ingot-opt %s --stop-after evaluate-initializers | FileCheck %s
// RUN: ingot-opt %s --stop-before evaluate-initializers | not FileCheck %s
//
// CHECK-NOT: llvm.global_ctors
// CHECK: 49
// CHECK-NOT: llvm.global_ctors

int square(int x) { return x * x; }
constant int area = square(7);
kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
  out[i] = area;
}
