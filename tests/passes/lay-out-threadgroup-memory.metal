// Threadgroup variables past Apple's limit are refused.
//
// RUN: not ingot-opt %s --passes lay-out-threadgroup-memory 2>&1 | FileCheck %s
//
// CHECK: 32772 bytes

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  threadgroup float shared[8193];
  shared[i] = 1;
  out[i] = shared[0];
}
