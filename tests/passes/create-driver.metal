// The entry point calls the step function in a loop.
//
// RUN: ingot-opt %s --stop-after create-driver | FileCheck %s
// RUN: ingot-opt %s --stop-before create-driver | not FileCheck %s
//
// CHECK: define internal i32 @ingot.thread(
// CHECK: define void @ingot.driver(
// CHECK: call i32 @ingot.thread(
// CHECK: br i1

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
