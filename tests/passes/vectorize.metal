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

// A short table is loaded whole, and its entries are picked in registers.
//
// RUN: ingot-opt %s --kernel table --stop-after vectorize | FileCheck %s --check-prefix TABLE
// RUN: ingot-opt %s --kernel table --target x86-64-v4 --stop-after vectorize | FileCheck %s --check-prefix TABLE
//
// TABLE: load <16 x float>
// TABLE: @llvm.x86.{{avx2.permd|avx512.permvar}}

kernel void table(device float* out, const device uint* codes, const device float* values,
                  uint i [[thread_position_in_grid]]) {
  out[i] = values[codes[i] & 15];
}

// Lanes that share a few bytes get them from the blocks around those.
//
// RUN: ingot-opt %s --kernel scales --stop-after vectorize | FileCheck %s --check-prefix SCALES
//
// SCALES-COUNT-4: load <16 x i8>

kernel void scales(device uint* out, const device uchar* in, uint lane [[thread_index_in_simdgroup]]) {
  out[lane] = metal::simd_sum(uint(in[lane % 4 * 70 + lane / 8 * 5]));
}

// Local arrays, which are interleaved by lane, are the matrices of Intel's AMX.
//
// RUN: ingot-opt %s --kernel unit --target sapphirerapids --asm | FileCheck %s --check-prefix UNIT
// RUN: ingot-opt %s --kernel unit --target znver4 --asm | not FileCheck %s --check-prefix UNIT
//
// UNIT: ldtilecfg
// UNIT-COUNT-8: tdpbf16ps
// UNIT-COUNT-4: tilestored
// UNIT: tilerelease

kernel void unit(device float* out, const device uint* a, uint i [[thread_position_in_grid]]) {
  if (!__ingot_has_matrix_unit()) return;
  uint words[32];
  float sums[32] = {};
  for (uint k = 0; k < 32; ++k) words[k] = a[32 * k + i];
  metal::simdgroup_barrier(metal::mem_flags::mem_none);
  __ingot_matrix_unit(0, nullptr, nullptr);
  __ingot_matrix_unit(1, sums, nullptr);
  __ingot_matrix_unit(2, words, words);
  __ingot_matrix_unit(3, sums, nullptr);
  __ingot_matrix_unit(4, nullptr, nullptr);
  out[i] = sums[a[0] % 32];
}
