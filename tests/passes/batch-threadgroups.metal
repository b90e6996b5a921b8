// One block runs eight short threadgroups, and starts all their loads first.
//
// RUN: ingot-opt %s --target sm_90 --threadgroups 100000 --stop-after batch-threadgroups | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --threadgroups 100000 --stop-before batch-threadgroups | not FileCheck %s
//
// CHECK-COUNT-8: load float
// CHECK-COUNT-8: store float

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = 2 * in[i];
}
