// A CPU has no instruction that transposes a tile, so lanes exchange its elements.
//
// RUN: ingot-opt %s --stop-after expand-tile-transposes | FileCheck %s
// RUN: ingot-opt %s --stop-before expand-tile-transposes | not FileCheck %s
//
// CHECK-NOT: call {{.*}} @__ingot_tile_transpose
// CHECK: call {{.*}} @__ingot_simd_shuffle

kernel void test(device uint* pairs, uint i [[thread_position_in_grid]]) {
  pairs[i] = __ingot_tile_transpose(pairs[i]);
}
