// A store is made only if its index is below the buffer's limit. A loop gets a version with no
// guard.
//
// RUN: ingot-opt %s --target sm_90 --stop-after guard-cuda-accesses | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before guard-cuda-accesses | not FileCheck %s
// RUN: ingot-opt %s --target sm_90 --kernel loop | FileCheck %s --check-prefix=LOOP
//
// CHECK-NOT: call {{.*}} @__ingot_bounded
// CHECK: icmp ult
// CHECK: br i1
// CHECK: store float 1.0
// LOOP: br i1 {{.*}}!prof
// LOOP: = phi float
// LOOP-NOT: !prof
// LOOP: load float, {{.*}}!ingot.inside
// LOOP-NOT: !prof
// LOOP: !llvm.loop

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] = 1;
}
kernel void loop(device const float* in, device float& sum, constant uint& count) {
  float total = 0;
  for (uint k = 0; k < count; ++k) total += in[k];
  sum = total;
}
