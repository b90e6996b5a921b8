// Each buffer that is used gets a field.
//
// RUN: ingot-opt %s --stop-after lay-out-arguments | FileCheck %s
// RUN: ingot-opt %s --stop-before lay-out-arguments | not FileCheck %s
//
// CHECK: ; argument unused: unused
// CHECK: ; argument out: written, at [[#FIRST:]]
// CHECK: ; argument in: read, at [[#FIRST + 8]]

kernel void test(device float* unused, device float* out, device const float* in,
                 uint i [[thread_position_in_grid]]) {
  out[i] = in[i];
}
