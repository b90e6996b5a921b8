// A product of four SIMD-groups becomes Hopper's instruction for that.
//
// RUN: ingot-opt %s --target sm_90 --threadgroup 128 --stop-after lower-warpgroups | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --threadgroup 128 --stop-before lower-warpgroups | not FileCheck %s
// RUN: ingot-opt %s --target sm_89 --threadgroup 128 --stop-after lower-warpgroups | not FileCheck %s
//
// CHECK: wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16

#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;
using Matrix = tensor<device bfloat, dextents<int, 2>>;

kernel void test(Matrix a, Matrix b, Matrix c) {
  matmul2d<matmul2d_descriptor(64, 128), execution_simdgroups<4>>().run(a, b, c);
}
