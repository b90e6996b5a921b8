// A built-in at program scope reaches the functions that use it as a parameter.
//
// RUN: ingot-opt %s --stop-after localize-globals | FileCheck %s
// RUN: ingot-opt %s --stop-before localize-globals | not FileCheck %s
//
// CHECK-NOT: @{{.*}}place{{.*}} = {{.*}}global
// CHECK: define internal {{.*}}doubled{{.*}}(ptr

uint place [[thread_position_in_grid]];
[[gnu::noinline]] uint doubled() { return 2 * place; }
kernel void test(device uint* out) { out[place] = doubled(); }
