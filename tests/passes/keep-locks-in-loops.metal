// The release of a lock is part of the loop that takes it.
//
// RUN: ingot-opt %s --stop-after keep-locks-in-loops | FileCheck %s
// RUN: ingot-opt %s --stop-before keep-locks-in-loops | not FileCheck %s
//
// CHECK: {{^}}[[LOOP:while[.a-z]+]]:
// CHECK: atomicrmw xchg
// CHECK: store atomic i32 0
// CHECK: br i1 {{.*}}label %[[LOOP]]

#include <metal_stdlib>
using namespace metal;

kernel void test(device atomic_uint* lock, device uint* total, uint i [[thread_position_in_grid]]) {
  while (true) {
    if (atomic_exchange_explicit(lock, 1, memory_order_relaxed) == 0) {
      *total += i;
      atomic_store_explicit(lock, 0, memory_order_relaxed);
      break;
    }
  }
}
