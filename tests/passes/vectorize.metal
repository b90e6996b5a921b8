// Neighbouring threads share one load and one store.
//
// RUN: ingot-opt %s --kernel test --stop-after vectorize | FileCheck %s
// RUN: ingot-opt %s --kernel test --stop-before vectorize | not FileCheck %s
//
// CHECK: load <{{[0-9]+}} x float>
// CHECK: fmul {{[a-z ]*}}<{{[0-9]+}} x float>
// CHECK: store <{{[0-9]+}} x float>

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] *= 3;
}

// The library asks whether the CPU multiplies pairs of bfloats, and then gets that instruction.
//
// RUN: ingot-opt %s --kernel pairs --target znver4 --asm | FileCheck %s --check-prefix PAIRS
// RUN: ingot-opt %s --kernel pairs --target x86-64-v4 --asm | not FileCheck %s --check-prefix PAIRS
//
// PAIRS: vdpbf16ps

kernel void pairs(device float* out, const device uint* a, uint i [[thread_position_in_grid]]) {
  if (__ingot_has_pair_products()) out[i] = __ingot_add_pair_products(out[i], a[i], a[i]);
}

// A shuffle is one permutation if the lane's number alone picks its source.
//
// RUN: ingot-opt %s --kernel reversed --stop-after vectorize | FileCheck %s --check-prefix REVERSED
//
// REVERSED: shufflevector {{.*}}<i32 0, i32 16, i32 8, i32 24,

#include <metal_stdlib>

kernel void reversed(device float* out, uint lane [[thread_index_in_simdgroup]]) {
  out[lane] = metal::simd_shuffle(out[lane], metal::reverse_bits(lane) >> 27);
}
