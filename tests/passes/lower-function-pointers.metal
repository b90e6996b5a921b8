// A call through a pointer becomes a choice among direct calls.
//
// RUN: ingot-opt %s --stop-after lower-function-pointers | FileCheck %s
// RUN: ingot-opt %s --stop-before lower-function-pointers | not FileCheck %s
//
// CHECK-DAG: call {{.*}} @{{.*}}square
// CHECK-DAG: call {{.*}} @{{.*}}cube

[[gnu::noinline]] float square(float x) { return x * x; }
[[gnu::noinline]] float cube(float x) { return x * x * x; }
kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  float (*power)(float) = i % 2 ? square : cube;
  out[i] = power(out[i]);
}
