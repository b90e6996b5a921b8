// A sum over a whole warp takes five exchanges.
//
// RUN: ingot-opt %s --target sm_90 --stop-after lower-warp-operations | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before lower-warp-operations | not FileCheck %s
//
// CHECK-COUNT-5: call {{.*}} @llvm.nvvm.shfl.sync.bfly
// CHECK-NOT: call {{.*}}shfl

#include <metal_stdlib>
using namespace metal;

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = simd_sum(out[i]);
}
