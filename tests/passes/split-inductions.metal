// A pointer that starts anywhere in each lane and advances alike gets a counter that all lanes
// share.
//
// RUN: ingot-opt %s --stop-after split-inductions | FileCheck %s
// RUN: ingot-opt %s --stop-before split-inductions | not FileCheck %s
//
// CHECK: [[DISTANCE:%.+]] = phi i64
// CHECK: getelementptr i8, ptr %{{.+}}, i64 [[DISTANCE]]

kernel void test(device float* out, device const uint* starts, constant uint& count,
                 uint i [[thread_position_in_grid]]) {
  device float* next = out + starts[i];
  for (uint k = 0; k < count; ++k, next += 256) *next = 1;
}
