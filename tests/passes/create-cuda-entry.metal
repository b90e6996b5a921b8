// The entry point finds its thread, and returns if that lies outside the grid.
//
// RUN: ingot-opt %s --target sm_90 --ragged --stop-after create-cuda-entry | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --ragged --stop-before create-cuda-entry | not FileCheck %s
//
// CHECK: define {{.*}}ptx_kernel void
// CHECK: @llvm.nvvm.read.ptx.sreg.ctaid.x
// CHECK: br i1
// CHECK: store i32 7,

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = 7;
}
