// A scalar that scales every index gets a version of the kernel for 1.
//
// RUN: ingot-opt %s --stop-after version-unit-strides | FileCheck %s
// RUN: ingot-opt %s --stop-before version-unit-strides | not FileCheck %s
//
// CHECK: icmp eq i32 %{{.+}}, 1
// CHECK-COUNT-2: store float

kernel void test(device const float* in, device float* out, constant uint& stride,
                 uint i [[thread_position_in_grid]]) {
  out[i] = in[i * stride];
}
