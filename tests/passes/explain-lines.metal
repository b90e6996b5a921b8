// An access that needs an address for each lane is noted, and a contiguous one is not.
//
// RUN: ingot-opt %s --lines --stop-after explain-lines | FileCheck %s
// RUN: ingot-opt %s --lines --stop-before explain-lines | not FileCheck %s

kernel void test(device int* y, device const int* x, uint i [[thread_position_in_grid]]) {
  // CHECK-NOT: gather
  int first = x[i];
  // CHECK: [[@LINE+1]]: gather: the lanes' addresses are 256 bytes apart
  y[i] = first + x[64 * i];
  // CHECK-NOT: scatter
}
