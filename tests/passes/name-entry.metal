// The entry point has the kernel's name, unless the C library has a use for that.
//
// RUN: ingot-opt %s --kernel softmax --stop-after name-entry | FileCheck %s
// RUN: ingot-opt %s --kernel softmax --stop-before name-entry | not FileCheck %s
// RUN: ingot-opt %s --kernel memcpy | FileCheck %s --check-prefix=TAKEN
//
// CHECK: define {{.*}} @softmax(
// TAKEN: define {{.*}} @kernel_memcpy(

kernel void softmax(device float* out) { *out = 1; }
kernel void memcpy(device float* out) { *out = 2; }
