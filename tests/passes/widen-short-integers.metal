// Bytes that come from words and end as floats are never packed.
//
// RUN: ingot-opt %s --stop-after optimize-vectors | FileCheck %s
// RUN: ingot-opt %s --disable widen-short-integers --stop-after optimize-vectors | not FileCheck %s
//
// CHECK-NOT: {{(and|or) .*<16 x i8>}}
// CHECK: itofp {{.*}}<16 x i32>

kernel void test(device const uchar4* in, device float* out, uint i [[thread_position_in_grid]]) {
  const uchar4 bytes = in[i];
  out[i] = float(char(bytes.x & 15 | bytes.y << 4)) * float(char(bytes.x >> 4 | bytes.y & 240)) * bytes.z * bytes.w;
}
