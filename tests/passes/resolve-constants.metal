// A function constant with no value is missing only if the kernel still reads it.
//
// RUN: not ingot-opt %s --stop-after resolve-constants 2>&1 | FileCheck %s
// RUN: ingot-opt %s --stop-before resolve-constants
// RUN: ingot-opt %s --stop-after resolve-constants --kernel asks_first
//
// CHECK: 'scale'

constant float scale [[function_constant(0)]];
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] *= scale;
}
kernel void asks_first(device float* out) { *out = is_function_constant_defined(scale) ? scale : 1; }
