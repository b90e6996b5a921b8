// For a debugger, the library's code joins the user's functions, and those stay apart.
//
// RUN: ingot-opt %s --debug --stop-after inline-library | FileCheck %s
// RUN: ingot-opt %s --debug --stop-before inline-library | not FileCheck %s
//
// CHECK: define {{.*}}twice
// CHECK-NOT: call {{.*}}clamp
// CHECK: ret float
// CHECK: define {{.*}}test
// CHECK: call {{.*}}twice

float twice(float x) { return 2 * metal::clamp(x, 0.0f, 1.0f); }

kernel void test(device float* x) { *x = twice(*x); }
