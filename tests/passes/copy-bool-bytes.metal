// A copied bool keeps its byte, and a comparison of the user's still gives 0 or 1.
//
// RUN: ingot-opt %s --stop-after copy-bool-bytes | FileCheck %s
// RUN: ingot-opt %s --stop-before copy-bool-bytes | not FileCheck %s
//
// CHECK: [[BYTE:%[0-9]+]] = load i8
// CHECK: store i8 [[BYTE]]
// CHECK: [[TRUTH:%.+]] = zext i1 %{{.+}} to i8
// CHECK: store i8 [[TRUTH]]

kernel void test(device bool* flags, device uchar* bytes) {
  flags[1] = flags[0];
  flags[2] = bytes[0] != 0;
}
