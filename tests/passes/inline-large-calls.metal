// A large function with few calls is inlined too.
//
// RUN: ingot-opt %s --stop-after inline-large-calls | FileCheck %s
// RUN: ingot-opt %s --stop-before inline-large-calls | not FileCheck %s
//
// CHECK-NOT: call {{.*}}scramble
// CHECK: ret void
// CHECK-NOT: call {{.*}}scramble

#define FOUR(step) step step step step
uint scramble(uint x) {
  FOUR(FOUR(FOUR(FOUR(x = (x ^ x >> 7) * 9 + 1;))))
  return x;
}
kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = scramble(i) + scramble(out[i]);
}
