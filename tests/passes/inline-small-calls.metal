// A small function is inlined, unless it says `noinline`.
//
// RUN: ingot-opt %s --stop-after inline-small-calls | FileCheck %s
// RUN: ingot-opt %s --stop-before inline-small-calls | not FileCheck %s
//
// CHECK-NOT: call {{.*}}small
// CHECK: call {{.*}}kept
// CHECK-NOT: call {{.*}}small

float small(float x) { return x + 1; }
[[gnu::noinline]] float kept(float x) { return x * x; }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = kept(small(out[i]));
}
