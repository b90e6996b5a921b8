// A struct is copied whole, and the sanitizer is told which of its words the kernel computes with.
//
// RUN: ingot-opt %s --sanitize --stop-after finish-checks | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before finish-checks | not FileCheck %s
//
// CHECK: ; a copy of 12 bytes uses the words 0x2

#include <metal_stdlib>
using namespace metal;

struct Triple { uint first, second, third; };
kernel void test(device Triple* out, uint i [[thread_position_in_grid]]) {
  threadgroup Triple shared[256];
  shared[i % 256] = out[i];
  threadgroup_barrier(mem_flags::mem_threadgroup);
  Triple copy = shared[i % 7];
  copy.second *= 3;
  out[i] = copy;
}
