// A lane that reads what its neighbour has written waits for it.
//
// RUN: ingot-opt %s --stop-after order-lanes | FileCheck %s
// RUN: ingot-opt %s --stop-before order-lanes | not FileCheck %s
//
// CHECK: store float
// CHECK: call void @__ingot_order_lanes
// CHECK: load float

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  threadgroup float shared[256];
  shared[i % 256] = i;
  out[i] = shared[(i + 1) % 256];
}
