// A loop that waits on an atomic lets the other SIMD-groups run.
//
// RUN: ingot-opt %s --stop-after yield-in-waiting-loops | FileCheck %s
// RUN: ingot-opt %s --stop-before yield-in-waiting-loops | not FileCheck %s
//
// CHECK: call void @__ingot_yield

#include <metal_stdlib>
using namespace metal;

kernel void test(device atomic_uint* flag, uint i [[thread_position_in_grid]]) {
  if (i == 255) atomic_store_explicit(flag, 1, memory_order_relaxed);
  while (atomic_load_explicit(flag, memory_order_relaxed) == 0) {}
}
