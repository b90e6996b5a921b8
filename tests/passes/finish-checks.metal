// A struct is copied whole, and the sanitizer is told which of its words the kernel computes with.
//
// RUN: ingot-opt %s --sanitize --stop-after finish-checks | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before finish-checks | not FileCheck %s
//
// CHECK: ; a copy of 12 bytes uses the words 0x2

struct Triple { uint first, second, third; };
kernel void test(device const Triple* in, device Triple* out, uint i [[thread_position_in_grid]]) {
  Triple copy = in[i];
  copy.second *= 3;
  out[i] = copy;
}
