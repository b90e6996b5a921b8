// Positions that the kernel does not use are not computed.
//
// RUN: ingot-opt %s --stop-after clean-up-thread | FileCheck %s
// RUN: ingot-opt %s --stop-before clean-up-thread | not FileCheck %s
//
// CHECK-NOT: add i32
// CHECK: store i32 7,

kernel void test(device uint* out) { *out = 7; }
