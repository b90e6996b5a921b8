// On a GPU, printing calls the driver.
//
// RUN: ingot-opt %s --target sm_90 --stop-after lower-printing | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before lower-printing | not FileCheck %s
//
// CHECK: call i32 @vprintf

#include <metal_stdlib>
using namespace metal;

kernel void test(uint i [[thread_position_in_grid]]) { printf("%u\n", i); }
