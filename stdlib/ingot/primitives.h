// The operations that the compiler implements itself, on each device in its own way. The rest of
// the standard library is ordinary MSL on top of these and of Clang's built-ins.
#ifndef __INGOT_PRIMITIVES_H
#define __INGOT_PRIMITIVES_H

#include "resource_layouts.h"

extern "C" {

// Folded before optimization, so only one side of a branch on it costs anything.
bool __ingot_on_gpu();
bool __ingot_has_tensor_cores();
bool __ingot_has_warpgroups();
bool __ingot_has_pair_products();
bool __ingot_has_matrix_unit();
bool __ingot_is_checked();

// Threadgroup memory of the library's own, which does not count toward Metal's limit. All calls
// share it, and it is aligned to 1 KiB. The size is a literal.
void* __ingot_workspace(unsigned bytes);

// Copies the first `bytes` of 16 aligned ones into the workspace, and zeros after them. They may
// arrive later. The copy has no guard, so its source must lie in a range that `can_copy` allows.
// `await` closes a group of copies, and waits until only the latest `pending` groups, a literal, are
// on their way. Call these only under `__ingot_has_tensor_cores()`.
bool __ingot_can_copy_ahead(const void* first, unsigned long bytes);
void __ingot_copy_ahead(void* to, const void* from, unsigned bytes);
void __ingot_await_copies(unsigned pending);

// Loads, from a buffer that the kernel does not write, what it needs only once. Such a load stays
// where it is, and need not wait for the kernel before this one. Call these only under
// `__ingot_has_tensor_cores()`.
typedef unsigned __ingot_words __attribute__((ext_vector_type(4)));
__ingot_words __ingot_load_early_words(const device void* aligned);
unsigned __ingot_load_early_short(const device void* aligned);

// Hopper's `wgmma`, which products/warpgroups.h describes. The product's last four arguments are
// literals, as is `pending`. Call these only under `__ingot_has_warpgroups()`.
unsigned __ingot_warpgroup_address(const void* in_workspace);
void __ingot_warpgroup_publish();
void __ingot_warpgroup_begin();
void __ingot_warpgroup_product(float* sums, const unsigned* held_left, unsigned long left,
                               unsigned long right, bool adds, unsigned columns, bool is_bfloat,
                               unsigned left_form, unsigned right_form);
void __ingot_warpgroup_commit();
void __ingot_warpgroup_await(unsigned pending);
// Gives the word back, and keeps what computes it, and what uses it, on their sides of the calls above.
unsigned __ingot_warpgroup_pin(unsigned word);

// Reports an index outside a texture or a tensor. `writes` is a literal, and `dimension` is an
// `abi::dimension`. Call it only under `__ingot_is_checked()`.
void __ingot_checked_access_outside(const volatile void* memory, bool writes, unsigned dimension,
                                    long index, long extent);
// Likewise for an `abi::hazard`, which is a literal. The second gives `value` back, and the report
// comes only if `is_doubtful` holds and that value is used.
void __ingot_checked_access_hazard(unsigned hazard);
float __ingot_doubtful(float value, bool is_doubtful, unsigned hazard);

// NVIDIA's special function units, with the accuracy of PTX's `.approx.ftz.f32` instructions. Call
// them only under `__ingot_on_gpu()`.
float __ingot_gpu_exp2(float x);
float __ingot_gpu_log2(float x);
float __ingot_gpu_sin(float x);
float __ingot_gpu_cos(float x);
float __ingot_gpu_rsqrt(float x);

// Each word holds two bfloats. This adds the product of the high ones and that of the low ones, and
// takes subnormals for zero. Call it only under `__ingot_has_pair_products()`.
float __ingot_add_pair_products(float sum, unsigned left, unsigned right);

// Intel's AMX, which holds 32 sums for each lane. `step` is a literal: 0 starts the unit, 1 loads the
// sums from `first`, 2 adds the product of `first` and `second`, 3 stores the sums, and 4 ends.
// Both are runs of 32 words in local arrays, at the same index in all lanes, and all lanes call it.
// Call it only under `__ingot_has_matrix_unit()`, in a process that the system lets use the unit.
void __ingot_matrix_unit(unsigned step, void* first, void* second);

// `thread_index_in_threadgroup`. Its low five bits are the SIMD lane.
unsigned __ingot_thread_index();
// `threads_per_threadgroup`. The axis is a literal.
unsigned __ingot_group_size(unsigned axis);

// `flags` holds the bits of `mem_flags`. A barrier orders all memory whatever they say.
void __ingot_threadgroup_barrier(unsigned flags);
void __ingot_simdgroup_barrier(unsigned flags);

// One bit for each active lane whose predicate holds.
unsigned __ingot_simd_ballot(bool predicate);

// `lane` is taken modulo 32; `delta` and `mask` are the same in all lanes and below 32. Up and down
// give a lane its own value where the source lies past either end. What an inactive lane supplies
// is unspecified.
unsigned __ingot_simd_shuffle(unsigned value, unsigned lane);
unsigned __ingot_simd_shuffle_up(unsigned value, unsigned delta);
unsigned __ingot_simd_shuffle_down(unsigned value, unsigned delta);
unsigned __ingot_simd_shuffle_xor(unsigned value, unsigned mask);

// Reductions over the active lanes. Float minimum and maximum ignore NaN.
float __ingot_simd_reduce_fadd(float value);
float __ingot_simd_reduce_fmul(float value);
float __ingot_simd_reduce_fmin(float value);
float __ingot_simd_reduce_fmax(float value);
unsigned __ingot_simd_reduce_add(unsigned value);
unsigned __ingot_simd_reduce_mul(unsigned value);
unsigned __ingot_simd_reduce_and(unsigned value);
unsigned __ingot_simd_reduce_or(unsigned value);
unsigned __ingot_simd_reduce_xor(unsigned value);
unsigned __ingot_simd_reduce_umin(unsigned value);
unsigned __ingot_simd_reduce_umax(unsigned value);
int __ingot_simd_reduce_smin(int value);
int __ingot_simd_reduce_smax(int value);

// Prefix sums and products over the active lanes.
float __ingot_simd_inclusive_fadd(float value);
float __ingot_simd_inclusive_fmul(float value);
float __ingot_simd_exclusive_fadd(float value);
float __ingot_simd_exclusive_fmul(float value);
unsigned __ingot_simd_inclusive_add(unsigned value);
unsigned __ingot_simd_inclusive_mul(unsigned value);
unsigned __ingot_simd_exclusive_add(unsigned value);
unsigned __ingot_simd_exclusive_mul(unsigned value);

// A lane's two elements of a * b + c, for 8x8 matrices in the layout of `simdgroup_matrix`.
typedef float __ingot_pair __attribute__((ext_vector_type(2)));
__ingot_pair __ingot_tile_product(float a0, float a1, float b0, float b1, float c0, float c1);
// A lane's two 16-bit elements of the transpose of such a matrix.
unsigned __ingot_tile_transpose(unsigned pair);

// As C's `printf`. `format` has to be a string literal.
void __ingot_print(const char* format, ...);
void __ingot_print_line(const char* format, ...);
}

#endif
