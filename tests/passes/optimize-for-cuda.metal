// Accesses to a buffer are known to go to global memory.
//
// RUN: ingot-opt %s --target sm_90 --stop-after optimize-for-cuda | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before optimize-for-cuda | not FileCheck %s
//
// CHECK: store i32 7, ptr addrspace(1)

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
