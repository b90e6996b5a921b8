// A function that calls itself at most once no longer does.
//
// RUN: ingot-opt %s --stop-after peel-recursion | FileCheck %s
// RUN: ingot-opt %s --stop-before peel-recursion | not FileCheck %s
//
// CHECK: define internal {{.*}}odd_extension
// CHECK-NOT: call {{.*}}odd_extension
// CHECK: {{^}}}

int odd_extension(int x) { return x < 0 ? -odd_extension(~x) : x * x; }
kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
  out[i] = odd_extension(out[i]);
}
