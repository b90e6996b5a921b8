// The step function is inlined into its driver.
//
// RUN: ingot-opt %s --stop-after optimize-vectors | FileCheck %s
// RUN: ingot-opt %s --stop-before optimize-vectors | not FileCheck %s
//
// CHECK-NOT: @ingot.thread(
// CHECK: define void @ingot.driver(
// CHECK: store <{{[0-9]+}} x i32> splat (i32 7)

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
