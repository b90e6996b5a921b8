// A private array past the limit is refused.
//
// RUN: not ingot-opt %s --stop-after check-memory-limits 2>&1 | FileCheck %s
// RUN: ingot-opt %s --stop-before check-memory-limits
//
// CHECK: needs 4194304 bytes of private memory for each thread; the limit is 524288

kernel void test(device uint* out, uint i [[thread_position_in_grid]]) {
  uint table[1 << 20];
  table[out[0]] = i;
  out[i] = table[out[1]];
}
