// A parameter that always points to threadgroup memory is cast to that space.
//
// RUN: ingot-opt %s --target sm_90 --stop-after assign-address-spaces | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before assign-address-spaces | not FileCheck %s
//
// CHECK: define internal {{.*}}read_ahead
// CHECK: addrspacecast ptr %{{.+}} to ptr addrspace(3)
// CHECK: ret float

#include <metal_stdlib>
using namespace metal;

[[gnu::noinline]] float read_ahead(threadgroup float* from, uint by) { return from[by] + from[2 * by]; }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  threadgroup float shared[256];
  shared[i % 256] = out[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  out[i] = read_ahead(shared + i % 8, i);
}
