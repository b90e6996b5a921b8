// A function that stays a call gets the constant that all its callers pass.
//
// RUN: ingot-opt %s --stop-after simplify-calls | FileCheck %s
// RUN: ingot-opt %s --stop-before simplify-calls | not FileCheck %s
//
// CHECK: define internal {{.*}}scaled{{[^(]*}}(float %{{[a-z0-9]+}})
// CHECK: fmul {{.*}}3.0

[[gnu::noinline]] float scaled(float x, float factor) { return x * factor; }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = scaled(out[i], 3);
}
