// Halves are converted straight from memory and into it, in spite of their guards.
//
// RUN: ingot-opt %s --asm | FileCheck %s
// RUN: ingot-opt %s --disable convert-at-accesses --asm | not FileCheck %s
//
// CHECK: vcvtph2ps {{[0-9]*}}(%r
// CHECK: vcvtps2ph $4, %ymm{{[0-9]+}}, {{[0-9]*}}(%r

kernel void test(device const half* in, device half* out, uint i [[thread_position_in_grid]]) {
  out[i] = half(float(in[i]) * 1.1f);
}
