// The slabs of a product go from device memory to threadgroup memory without passing registers.
//
// RUN: ingot-opt %s --target sm_90 --threadgroup 64 --stop-after use-async-copies | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --threadgroup 64 --stop-before use-async-copies | not FileCheck %s
//
// CHECK-DAG: call void @llvm.nvvm.cp.async.cg.shared.global.16
// CHECK-DAG: call void @llvm.nvvm.cp.async.wait.group(i32 1)

#include <MetalPerformancePrimitives/MetalPerformancePrimitives.h>
using namespace metal;
using namespace mpp::tensor_ops;
using Matrix = tensor<device half, dextents<int, 2>>;

kernel void test(Matrix a, Matrix b, Matrix c) {
  matmul2d<matmul2d_descriptor(32, 32), execution_simdgroups<2>>().run(a, b, c);
}
