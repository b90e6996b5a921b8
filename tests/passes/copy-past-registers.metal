// A tile goes to threadgroup memory without passing registers, and the barrier waits for it. One
// that is read before its barrier, or changed on the way, does not.
//
// RUN: ingot-opt %s --target sm_90 --threadgroup 64 --stop-after copy-past-registers | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --threadgroup 64 --stop-before copy-past-registers | not FileCheck %s
//
// CHECK: call void @llvm.nvvm.cp.async.cg.shared.global.16
// CHECK: call void @llvm.nvvm.cp.async.wait.all
// CHECK-NEXT: call void @llvm.nvvm.barrier
// CHECK-NOT: call void @llvm.nvvm.cp.async

kernel void test(const device float* x, device float* out, uint t [[thread_index_in_threadgroup]]) {
  threadgroup float plain[256], read_early[256], changed[256];
  for (uint i = 0; i < 4; ++i) plain[4 * t + i] = x[4 * t + i];
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  for (uint i = 0; i < 4; ++i) read_early[4 * t + i] = x[256 + 4 * t + i];
  const float early = read_early[4 * t + uint(plain[t]) % 4];
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  for (uint i = 0; i < 4; ++i) changed[4 * t + i] = x[512 + 4 * t + i] + (i == 3 ? 1 : -0.0f);
  metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup);
  out[t] = early + read_early[t] + changed[t];
}
