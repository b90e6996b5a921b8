// The functions that have no body in IR because each back end gives them one. The standard library
// declares most of them in `ingot/primitives.h`; the geometry comes from the kernel's attributes.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <cstdint>
#include <optional>

namespace ingot::compiler {

enum class Primitive : std::uint8_t {
  // These ask what the code is compiled for.
  on_gpu,
  has_tensor_cores,
  has_warpgroups,
  has_pair_products,
  has_matrix_unit,
  is_checked,

  gpu_exp2,
  gpu_log2,
  gpu_sin,
  gpu_cos,
  gpu_rsqrt,
  add_pair_products,
  matrix_unit,
  workspace,
  can_copy_ahead,
  copy_ahead,
  await_copies,
  load_early,
  warpgroup,  ///< Any of those in `cuda/warpgroups.hpp`.
  argument_block,
  scratch_memory,  ///< On a CPU, where threadgroup and private memory lie.
  /// Takes a pointer, the first byte that it may reach, the one past the last, and whether those
  /// are only a guess. Gives the pointer back. See `bounds/bounds.hpp`.
  bounded,
  /// On a CPU, an integer's or a pointer's value in lane 0, as 64 bits. That lane may be inactive.
  first_lane,

  thread_index,
  // These take an axis.
  position,       ///< In the grid.
  local_id,       ///< In the threadgroup.
  group_id,       //
  group_size,     ///< Actual, so smaller at the grid's edge.
  dispatch_size,  ///< The threadgroup size that was asked for.
  group_count,    //
  grid_size,      //

  print,
  print_line,
  call_too_deep,  ///< Tells the host that a recursion has passed its limit.

  // Calls of the sanitizer, made for all active lanes at once. The first operand is the site.
  checked_access,  ///< Then whether lanes have their own memory, the address, and any value.
  checked_event,
  // Sources of the sanitizer's marks.
  unset,     ///< What a local holds before it is set.
  doubtful,  ///< Gives its first operand back.

  yield,  ///< On a CPU, lets the threadgroup's other SIMD-groups run.
  threadgroup_barrier,
  simdgroup_barrier,
  order_lanes,  ///< A SIMD-group barrier that the compiler added, and the sanitizer ignores.
  ballot,
  shuffle,
  shuffle_up,
  shuffle_down,
  shuffle_xor,
  reduce,
  inclusive_scan,
  exclusive_scan,
  tile_product,
  tile_transpose,
};

/// How a reduction or scan combines two values.
enum class Combiner : std::uint8_t {
  fadd,
  fmul,
  fmin,
  fmax,
  add,
  mul,
  bit_and,
  bit_or,
  bit_xor,
  umin,
  umax,
  smin,
  smax,
};

std::optional<Primitive> primitive_of(const llvm::Function& function);
/// The primitive that `value` is a call to.
std::optional<Primitive> called_primitive(const llvm::Value* value);

bool is_geometry(Primitive primitive);
bool is_check(Primitive primitive);
/// Whether the primitive depends on which lanes of a SIMD-group run it together.
bool is_cross_lane(Primitive primitive);
/// Whether the lanes of a SIMD-group wait for each other, and each then sees the others' stores.
bool is_lane_barrier(Primitive primitive);

unsigned axis_of(const llvm::CallInst& call);
/// For a primitive that returns a 32-bit integer.
llvm::Value* create_primitive_call(llvm::IRBuilderBase& builder, Primitive primitive,
                                   llvm::ArrayRef<llvm::Value*> arguments);
/// For any other. `suffix` tells the forms of one primitive apart.
llvm::CallInst* create_primitive_call(llvm::IRBuilderBase& builder, Primitive primitive,
                                      llvm::Type* result, llvm::ArrayRef<llvm::Value*> arguments,
                                      const llvm::Twine& suffix = "");
llvm::Value* create_geometry_call(llvm::IRBuilderBase& builder, Primitive primitive,
                                  unsigned axis = 0);

/// Loads the field at an offset of the argument block.
llvm::Value* load_argument_field(llvm::IRBuilderBase& builder, llvm::Type* type,
                                 std::uint32_t offset);

/// The threads in this threadgroup.
llvm::Value* create_thread_count(llvm::IRBuilderBase& builder);

Combiner combiner_of(const llvm::CallInst& call);
llvm::Value* combine(llvm::IRBuilderBase& builder, Combiner combiner, llvm::Value* left,
                     llvm::Value* right);
llvm::Constant* identity_of(Combiner combiner, llvm::Type* type);

/// Tells the optimizer what each primitive in the module may and may not do.
void describe_primitives(llvm::Module& module);

/// Tells the optimizer that no threadgroup has more threads than this.
void limit_threadgroup_size(llvm::Module& module, std::uint32_t threads);

bool calls_primitive(const llvm::Module& module, Primitive primitive);

/// The calls to primitives in a function, in layout order.
llvm::SmallVector<std::pair<llvm::CallInst*, Primitive>> primitive_calls(llvm::Function& function);

}  // namespace ingot::compiler
