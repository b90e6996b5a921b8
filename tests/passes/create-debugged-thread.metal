// A debugged thread stops at a barrier, and finds its threadgroup variables through the host.
//
// RUN: ingot-opt %s --debug --stop-after create-debugged-thread | FileCheck %s
// RUN: ingot-opt %s --debug --stop-before create-debugged-thread | not FileCheck %s
//
// CHECK-DAG: call ptr @__ingot_debug_current()
// CHECK-DAG: call void @__ingot_debug_stop(i32 4,
// CHECK-DAG: !DILocalVariable(name: "tile"

kernel void test(device int* x, uint t [[thread_index_in_threadgroup]]) {
  threadgroup int tile[256];
  tile[t] = x[t];
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  x[t] = tile[255 - t];
}
