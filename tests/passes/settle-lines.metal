// PTX gets the user's lines and none of the library's, and stays optimizable.
//
// RUN: ingot-opt %s --lines --target sm_90 --asm | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --asm | not FileCheck %s

// CHECK: .target sm_90{{$}}
kernel void test(device float* x, uint i [[thread_position_in_grid]]) {
  // CHECK: .loc 1 [[@LINE+1]] 0
  x[i] = metal::clamp(x[i], 1.0f, 2.0f);
}
// CHECK: .file 1 "{{.*}}settle-lines.metal"
// CHECK-NOT: .file
