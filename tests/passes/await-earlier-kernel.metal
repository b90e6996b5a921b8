// The kernel waits for the one before it just before it touches device memory.
//
// RUN: ingot-opt %s --target sm_90 --stop-after await-earlier-kernel | FileCheck %s
// RUN: ingot-opt %s --target sm_90 --stop-before await-earlier-kernel | not FileCheck %s
//
// CHECK-NOT: load float
// CHECK: griddepcontrol.wait
// CHECK: load float

kernel void test(device float* out, uint i [[thread_position_in_grid]]) {
  out[i] *= 3;
}

// An early load comes before the wait, and any other after it.
//
// RUN: ingot-opt %s --target sm_90 --kernel early --asm | FileCheck %s --check-prefix EARLY
//
// EARLY: .minnctapersm 2
// EARLY: evict_first
// EARLY: griddepcontrol.wait
// EARLY: ld.global.nc.b32

kernel void early(const device uint4* weights, const device uint* x, device uint* out,
                  uint i [[thread_position_in_grid]]) {
  const uint weight = __ingot_load_early_words(weights + i).y;
  out[i] = weight * x[i];
}

// The next kernel is released at the first loop, or with the wait if there is none.
//
// RUN: ingot-opt %s --target sm_90 --kernel looping --asm | FileCheck %s --check-prefix LOOP
// RUN: ingot-opt %s --target sm_90 --asm | FileCheck %s --check-prefix STRAIGHT
//
// LOOP: griddepcontrol.wait
// LOOP-NOT: launch_dependents
// LOOP: ld.global
// LOOP: griddepcontrol.launch_dependents
// STRAIGHT: griddepcontrol.wait; {{.*}} griddepcontrol.launch_dependents

kernel void looping(const device uint* next, device uint* out, uint i [[thread_position_in_grid]]) {
  uint at = next[i] / 3;
  while (at & 1) at = next[at];
  out[i] = at;
}
