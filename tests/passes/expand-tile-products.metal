// Tensor cores would round a float's factors, so in safe math it is multiplied in steps.
//
// RUN: ingot-opt %s --target sm_90 --math safe --stop-after expand-tile-products | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --math safe --stop-before expand-tile-products | not FileCheck %s
//
// CHECK-NOT: call {{.*}} @__ingot_tile_product
// CHECK: @__ingot_simd_shuffle

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out) {
  simdgroup_float8x8 tile, product;
  simdgroup_load(tile, out);
  simdgroup_multiply(product, tile, tile);
  simdgroup_store(product, out + 64);
}
