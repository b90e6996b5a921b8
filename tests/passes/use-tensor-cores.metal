// A product of halves goes to the tensor cores.
//
// RUN: ingot-opt %s --target sm_90 --stop-after use-tensor-cores | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before use-tensor-cores | not FileCheck %s
//
// CHECK: mma{{.*}}m16n8k8

#include <metal_stdlib>
using namespace metal;

kernel void test(device half* out) {
  simdgroup_half8x8 tile, product;
  simdgroup_load(tile, out);
  simdgroup_multiply(product, tile, tile);
  simdgroup_store(product, out + 64);
}
