// Each level of a recursion has its own function.
//
// RUN: ingot-opt %s --target sm_90 --stop-after unroll-recursion | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before unroll-recursion | not FileCheck %s
//
// CHECK-COUNT-8: define internal {{.*}}fibonacci

uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = fibonacci(i % 9);
}
