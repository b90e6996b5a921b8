// Code that reads a texture is cut down to its format, if that is known. Otherwise every read shares
// one routine for all formats.
//
// RUN: ingot-opt %s --pixel-format r32float --stop-after specialize-calls | FileCheck %s
// RUN: ingot-opt %s --pixel-format r32float --stop-before specialize-calls | not FileCheck %s
// RUN: ingot-opt %s --stop-after specialize-calls | not FileCheck %s
//
// CHECK-NOT: call {{.*}}texels4load
// CHECK: ret void
// CHECK-NOT: call {{.*}}texels4load

#include <metal_stdlib>
using namespace metal;

kernel void test(texture2d<float> in, device float4* out) {
  constexpr sampler smooth(filter::linear);
  *out = in.read(uint2(1, 2)) + in.sample(smooth, out->xy);
}
