// A short loop over a private array is to be unrolled.
//
// RUN: ingot-opt %s --target sm_90 --stop-after mark-array-loops | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before mark-array-loops | not FileCheck %s
//
// CHECK: llvm.loop.unroll.full

kernel void test(device float* out, constant uint& rounds, uint i [[thread_position_in_grid]]) {
  float sums[32] = {};
  for (uint round = 0; round < rounds; ++round) {
    for (uint k = 0; k < 32; ++k) {
      float x = out[round * 32 + k + i];
      sums[k] += ((((((x * x + 2) * x + 3) * x + 4) * x + 5) * x + 6) * x + 7) / (x + 8);
    }
  }
  for (uint k = 0; k < 32; ++k) out[i * 32 + k] = sums[k];
}
