// A product of matrices works on private memory.
//
// RUN: ingot-opt %s --stop-after place-tiles | FileCheck %s
// RUN: ingot-opt %s --stop-before place-tiles | not FileCheck %s
//
// CHECK: call void @ingot.tile_product(ptr
// CHECK-NOT: call {{.*}} @__ingot_tile_product

#include <metal_stdlib>
using namespace metal;

kernel void test(device half* out) {
  simdgroup_half8x8 tile, product;
  simdgroup_load(tile, out);
  simdgroup_multiply(product, tile, tile);
  simdgroup_store(product, out + 64);
}
