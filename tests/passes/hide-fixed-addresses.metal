// The code generator does not see that an address is computed from null.
//
// RUN: ingot-opt %s --target sm_90 --stop-after hide-fixed-addresses | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before hide-fixed-addresses | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --asm
//
// CHECK: [[NULL:%.+]] = freeze ptr null
// CHECK-NEXT: getelementptr i32, ptr [[NULL]],

kernel void test(device int* out, uint i [[thread_position_in_grid]]) {
  device int* none = nullptr;
  out[i] = *(out[i] % 3 ? out + 2 * i : none + i);
}
