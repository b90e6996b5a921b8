// Threads that return before a barrier get a way out of their own.
//
// RUN: ingot-opt %s --stop-after separate-early-exits | FileCheck %s
// RUN: ingot-opt %s --stop-before separate-early-exits | not FileCheck %s
//
// CHECK: call void @__ingot_threadgroup_barrier
// CHECK: br label %{{.+}}, !ingot.early_exit
// CHECK: store i32 7,

#include <metal_stdlib>
using namespace metal;

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  if (i % 3 == 0) {
    out[i] = 7;
    return;
  }
  threadgroup_barrier(mem_flags::mem_device);
  out[i] = out[i - 1];
}
