// The sanitizer sees each access to a buffer.
//
// RUN: ingot-opt %s --sanitize --stop-after instrument-accesses | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before instrument-accesses | not FileCheck %s
//
// CHECK: call i32 @__ingot_checked_access_i32
// CHECK: call void @"__ingot_checked_access_store i32"

kernel void test(device const float* in, device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = in[i];
}
