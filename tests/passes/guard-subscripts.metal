// The subscript of a member array is compared with that array's length.
//
// RUN: ingot-opt %s --sanitize --stop-after guard-subscripts | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before guard-subscripts | not FileCheck %s
//
// CHECK: icmp ult i64 %{{.+}}, 4
// CHECK: call void @__ingot_checked_access_subscript

struct Pair { uint first[4], second[4]; };
kernel void test(device Pair* pair, uint i [[thread_position_in_grid]]) {
  pair->first[i] = 1;
}
