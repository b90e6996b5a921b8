// A small grid asks for its own rows three rounds ahead, but not for the vector that all read.
//
// RUN: ingot-opt %s --target sm_90 --stop-after request-rounds-early | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before request-rounds-early | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --threadgroups 5000,1,1 | not FileCheck %s
//
// CHECK-COUNT-3: prefetch.L2
// CHECK-NOT: prefetch.L2

kernel void test(device const float* rows, device const float* x, device float* out,
                 constant ulong& length, uint row [[threadgroup_position_in_grid]],
                 uint t [[thread_index_in_threadgroup]]) {
  float sum = 0;
#pragma clang loop unroll(disable)
  for (ulong k = t; k < length; k += 256) sum += rows[row * length + k] * x[k];
  out[256 * row + t] = sum;
}
