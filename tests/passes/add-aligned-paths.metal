// Four neighbouring loads get a version for an address that lets them merge.
//
// RUN: ingot-opt %s --target sm_90 --stop-after add-aligned-paths | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before add-aligned-paths | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --asm | FileCheck %s --check-prefix=PTX
//
// CHECK: load float, {{.*}}align 16
// PTX: ld.global.nc.v4

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = in[4 * i] + in[4 * i + 1] + in[4 * i + 2] + in[4 * i + 3];
}
