// A recursive call is made only below the limit.
//
// RUN: ingot-opt %s --stop-after limit-recursion | FileCheck %s
// RUN: ingot-opt %s --stop-before limit-recursion | not FileCheck %s
//
// CHECK: call void @__ingot_call_too_deep

uint fibonacci(uint n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = fibonacci(i % 9);
}
