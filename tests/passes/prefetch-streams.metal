// A loop that streams through a read-only buffer requests it ahead.
//
// RUN: ingot-opt %s --stop-after prefetch-streams | FileCheck %s
// RUN: ingot-opt %s --stop-before prefetch-streams | not FileCheck %s
//
// CHECK: call void @llvm.prefetch

kernel void test(device const float* in, device float* out, constant int& length,
                 uint row [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  float sum = 0;
  device const float* next = in + long(row) * length + lane;
  for (int k = 0; k < length; k += 256, next += 256) sum += *next;
  out[row * 256 + lane] = sum;
}

// So does one that reads a few rows in each round, in a loop of their own.
//
// RUN: ingot-opt %s --kernel rows --stop-after prefetch-streams | FileCheck %s

kernel void rows(device const float* in, device float* out, constant long& length,
                 uint row [[threadgroup_position_in_grid]], uint lane [[thread_index_in_threadgroup]]) {
  float sum = 0;
  for (long k = 0; k < length; k += 256) {
    device const float* next = in + 4 * row * length + k + lane;
#pragma nounroll
    for (int at = 0; at < 4; ++at, next += length) sum += *next;
  }
  out[row * 256 + lane] = sum;
}
