// A fast division scales a huge divisor down, and multiplies by its reciprocal.
//
// RUN: ingot-opt %s --target sm_90 --stop-after select-cuda-instructions | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before select-cuda-instructions | not FileCheck %s
//
// CHECK: fcmp ogt float %{{.+}}, 0x47D0000000000000
// CHECK: @llvm.nvvm.rcp.approx.ftz.f
// CHECK-NOT: fdiv

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] /= in[i];
}
