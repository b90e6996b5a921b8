// No divisor is zero, and no shift is by more than the width.
//
// RUN: ingot-opt %s --stop-after define-behaviour | FileCheck %s
// RUN: ingot-opt %s --stop-before define-behaviour | not FileCheck %s
//
// CHECK: [[COUNT:%[0-9]+]] = and i32 %{{.+}}, 31
// CHECK-NEXT: shl i32 1, [[COUNT]]
// CHECK: [[DIVISOR:%.+]] = call i32 @llvm.umax.i32(i32 %{{.+}}, i32 1)
// CHECK: udiv i32 %{{.+}}, [[DIVISOR]]

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = (1u << out[i]) / i;
}
