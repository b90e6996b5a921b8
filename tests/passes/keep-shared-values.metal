// The vector that multiplies every row is kept, unless a store may have changed it.
//
// RUN: ingot-opt %s --stop-after keep-shared-values | FileCheck %s
// RUN: ingot-opt %s --stop-before keep-shared-values | not FileCheck %s
// RUN: ingot-opt %s --overlap 1,2 --stop-after keep-shared-values | FileCheck %s
// RUN: ingot-opt %s --kernel late --stop-after keep-shared-values | FileCheck %s
// RUN: ingot-opt %s --kernel late --overlap 1,2 --stop-after keep-shared-values | not FileCheck %s
//
// CHECK: @__ingot_first_lane
// CHECK: load <8 x float>
// CHECK-COUNT-8: store float
// CHECK-COUNT-8: load float, {{.*}}!ingot.read-in-place

#include <metal_stdlib>

static float product(device const uint* w, device const float* x, uint blocks, uint i, uint lane) {
  float sum = 0;
  for (uint block = lane; block < blocks; block += 32) {
    for (uint at = 0; at < 8; ++at) sum += x[8 * block + at] * (w[i / 32 * blocks + block] >> at & 1);
  }
  return metal::simd_sum(sum);
}

kernel void test(device const uint* w, device const float* x, device float* out, constant uint& blocks,
                 uint i [[thread_position_in_grid]], uint lane [[thread_index_in_simdgroup]]) {
  out[i] = product(w, x, blocks, i, lane);
}

kernel void late(device const uint* w, device const float* x, device float* out, constant uint& blocks,
                 uint i [[thread_position_in_grid]], uint lane [[thread_index_in_simdgroup]]) {
  out[2 * i] = 0;
  out[2 * i + 1] = product(w, x, blocks, i, lane);
}
