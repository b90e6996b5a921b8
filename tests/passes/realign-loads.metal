// Each lane reads a block of 18 bytes in its own row, from the two aligned chunks that it lies in.
//
// RUN: ingot-opt %s --target sm_90 --stop-after realign-loads | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before realign-loads | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel alike | not FileCheck %s
//
// CHECK-COUNT-2: load <4 x i32>, {{.*}}align 16
// CHECK: llvm.nvvm.prmt

kernel void test(device const ushort* in, device uint* out, uint i [[thread_position_in_grid]]) {
  device const ushort* block = in + 1152 * i + 9 * (i / 32);
  uint sum = 0;
  for (uint k = 0; k < 9; ++k) sum = 31 * sum + block[k];
  out[i] = sum;
}

// Lanes that read one address get it in one turn anyway.
kernel void alike(device const ushort* in, device uint* out, uint group [[threadgroup_position_in_grid]]) {
  uint sum = 0;
  for (uint k = 0; k < 9; ++k) sum = 31 * sum + in[9 * group + k];
  out[group] = sum;
}
