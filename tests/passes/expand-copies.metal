// The copy of a struct becomes loads and stores.
//
// RUN: ingot-opt %s --stop-after expand-copies | FileCheck %s
// RUN: ingot-opt %s --stop-before expand-copies | not FileCheck %s
//
// CHECK-NOT: call void @llvm.memcpy
// CHECK: store
// CHECK-NOT: call void @llvm.memcpy

struct Record { uint fields[5]; };
kernel void test(device const Record* in, device Record* out, uint i [[thread_position_in_grid]]) {
  out[i] = in[i];
}
