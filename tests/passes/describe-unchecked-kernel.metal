// A checked kernel needs the same bindings as an unchecked one.
//
// RUN: ingot-opt %s --sanitize --stop-after describe-unchecked-kernel | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before describe-unchecked-kernel | not FileCheck %s
//
// CHECK: ; argument unused: unused
// CHECK: ; argument out: written

kernel void test(device float* unused, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = 1;
}
