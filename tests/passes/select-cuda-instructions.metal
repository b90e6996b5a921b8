// A fast division scales a huge divisor down, and multiplies by its reciprocal. A short is negated
// in 32 bits. A byte joins a constant in one permutation, and so do two words' halves. A
// bfloat is rounded as one of a pair.
//
// RUN: ingot-opt %s --target sm_90 --stop-after select-cuda-instructions | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before select-cuda-instructions | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel shorts --asm | FileCheck %s --check-prefix=SHORTS
// RUN: ingot-opt %s --target sm_90 --kernel bytes --asm | FileCheck %s --check-prefix=BYTES
// RUN: ingot-opt %s --target sm_90 --kernel halves --asm | FileCheck %s --check-prefix=HALVES
//
// HALVES: prmt.b32 {{.*}}, 0x5410
// HALVES: cvt.rn.bf16x2.f32
// BYTES: prmt.b32 {{.*}}, 0x7652
// SHORTS-NOT: {{(neg|abs).s16}}
// CHECK: fcmp ogt float %{{.+}}, 0x47D0000000000000
// CHECK: @llvm.nvvm.rcp.approx.ftz.f
// CHECK-NOT: fdiv

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] /= in[i];
}
kernel void shorts(device const short* in, device int* out) {
  out[0] = short(-in[0]);
  out[1] = short(in[1] < 0 ? -in[1] : in[1]);
}
kernel void bytes(device uint* words) { *words = (*words >> 16 & 255) | 0x4b000000; }
kernel void halves(device uint* words, device float* real) {
  words[0] = (words[1] & 0xffff) | words[2] << 16;
  *real = float(bfloat(*real));
}
