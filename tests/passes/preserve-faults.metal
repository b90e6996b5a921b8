// LLVM may not read a table, since it would fold a load from beyond it.
//
// RUN: ingot-opt %s --sanitize --stop-after preserve-faults | FileCheck %s
// RUN: ingot-opt %s --sanitize --stop-before preserve-faults | not FileCheck %s
//
// CHECK: externally_initialized constant [2 x i32]

constant uint table[2] = {5, 6};
kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  out[i] = table[i];
}
