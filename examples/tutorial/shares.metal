#include <metal_stdlib>
using namespace metal;

constant bool kSynchronize [[function_constant(0)]];

// Divides each row by its sum. A threadgroup of 64 threads, two SIMD-groups, takes a row.
kernel void shares(device float* x, uint i [[thread_position_in_grid]],
                   uint lane [[thread_index_in_simdgroup]],
                   uint simdgroup [[simdgroup_index_in_threadgroup]]) {
  threadgroup float sums[2];
  const float sum = simd_sum(x[i]);
  if (lane == 0) sums[simdgroup] = sum;
  if (kSynchronize) threadgroup_barrier(mem_flags::mem_threadgroup);
  x[i] /= sums[0] + sums[1];
}
