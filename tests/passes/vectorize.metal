// Neighbouring threads share one load and one store.
//
// RUN: ingot-opt %s --stop-after vectorize | FileCheck %s
// RUN: ingot-opt %s --stop-before vectorize | not FileCheck %s
//
// CHECK: load <{{[0-9]+}} x float>
// CHECK: fmul {{[a-z ]*}}<{{[0-9]+}} x float>
// CHECK: store <{{[0-9]+}} x float>

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] *= 3;
}
