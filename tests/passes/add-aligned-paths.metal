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

// Lanes whose blocks lie 18 bytes apart would disagree on that check, and run both versions.
//
// RUN: ingot-opt %s --target sm_90 --kernel blocks | FileCheck %s --check-prefix=BLOCKS
//
// BLOCKS-NOT: load i16, {{.*}}align 8

kernel void blocks(device const ushort* in, device uint* out, constant int& count,
                   uint t [[thread_index_in_simdgroup]]) {
  uint sum = 0;
  for (int block = t; block < count; block += 32) {
    for (int k = 0; k < 4; ++k) sum = 31 * sum + in[9 * long(block) + k];
  }
  out[t] = sum;
}
