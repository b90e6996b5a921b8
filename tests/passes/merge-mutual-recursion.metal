// Two functions that call each other become one.
//
// RUN: ingot-opt %s --target sm_90 --stop-after merge-mutual-recursion | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before merge-mutual-recursion | not FileCheck %s
//
// CHECK: define internal {{.*}}_and_others(
// CHECK: switch i32
// CHECK-NOT: {{^}}define internal

float halve(uint n);
uint count(uint n) { return n < 2 ? n : 3 * count(n - 1) + uint(halve(n - 2)); }
float halve(uint n) { return n < 2 ? 7 : 0.5f * count(n - 1) * halve(n / 2); }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = count(i % 9);
}
