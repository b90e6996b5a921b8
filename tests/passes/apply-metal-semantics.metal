// A reference may lie outside its buffer, so it keeps none of C++'s promises.
//
// RUN: ingot-opt %s --stop-after apply-metal-semantics | FileCheck %s
// RUN: ingot-opt %s --stop-before apply-metal-semantics | not FileCheck %s
//
// CHECK: define internal {{.*}}twice{{.*}}(ptr %{{[a-z0-9]+}})

float twice(device const float& x) { return x + x; }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = twice(out[i]);
}
