// The tiles of a loop share one register for their addresses.
//
// RUN: ingot-opt %s --target sm_90 --asm | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --disable sink-tile-offsets --asm | not FileCheck %s
//
// CHECK: ldmatrix{{.*}}+256]

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out, constant uint& rounds, uint t [[thread_index_in_threadgroup]]) {
  threadgroup half tiles[256];
  simdgroup_float8x8 sum(0);
  for (uint round = 0; round < rounds; ++round) {
    tiles[t] = half(round + t);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    simdgroup_half8x8 left, right;
    simdgroup_load(left, tiles, 8);
    simdgroup_load(right, tiles + 128, 8);
    simdgroup_multiply_accumulate(sum, left, right, sum);
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
  simdgroup_store(sum, out, 8);
}
