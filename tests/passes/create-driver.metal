// The entry point calls the step function in a loop.
//
// RUN: ingot-opt %s --stop-after create-driver | FileCheck %s
// RUN: ingot-opt %s --stop-before create-driver | not FileCheck %s
//
// CHECK: define internal i32 @ingot.thread(
// CHECK: define void @ingot.driver(
// CHECK: call i32 @ingot.thread(
// CHECK: br i1
//
// Each stretch between barriers has a call of its own.
//
// RUN: ingot-opt %s --kernel waits --stop-after create-driver | FileCheck %s --check-prefix WAITS
//
// WAITS-DAG: call i32 @ingot.thread(ptr {{[^,]+}}, ptr {{[^,]+}}, ptr {{[^,]+}}, ptr {{[^,]+}}, i32 1,
// WAITS-DAG: call i32 @ingot.thread(ptr {{[^,]+}}, ptr {{[^,]+}}, ptr {{[^,]+}}, ptr {{[^,]+}}, i32 2,

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}

kernel void waits(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
  metal::threadgroup_barrier(metal::mem_flags::mem_device);
  out[i + 256] = out[i ^ 64];
}
