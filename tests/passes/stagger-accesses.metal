// Eight lanes at a time would store to one bank, so each lane's number picks its order.
//
// RUN: ingot-opt %s --target sm_90 --stop-after stagger-accesses | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before stagger-accesses | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel padded | not FileCheck %s
//
// CHECK: sreg.laneid
// CHECK: select i1 {{.*}}, i32
// CHECK: store i32 {{.*}}addrspace(3)

#include <metal_stdlib>
using namespace metal;

template <uint Padding>
kernel void transpose(device const uint* in, device uint* out, constant uint& rounds,
                      uint t [[thread_index_in_simdgroup]]) {
  threadgroup uint tile[320];
  for (uint round = 0; round < rounds; ++round) {
    for (uint i = 0; i < 8; ++i) tile[t % 8 * (32 + Padding) + 4 * i + t / 8] = in[round] * (i + t);
    threadgroup_barrier(mem_flags::mem_threadgroup);
    out[t] += tile[round % 256];
    threadgroup_barrier(mem_flags::mem_threadgroup);
  }
}

template [[host_name("test")]] kernel decltype(transpose<0>) transpose<0>;
template [[host_name("padded")]] kernel decltype(transpose<4>) transpose<4>;
