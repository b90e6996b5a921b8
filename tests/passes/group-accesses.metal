// The members of a struct are read in one access.
//
// RUN: ingot-opt %s --stop-after group-accesses | FileCheck %s
// RUN: ingot-opt %s --stop-before group-accesses | not FileCheck %s
//
// CHECK: load <2 x

struct Pair { float first, second; };
kernel void test(device const Pair* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = in[i].first * in[i].second;
}
