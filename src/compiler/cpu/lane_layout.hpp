// How threads are packed into vectors, and what the code for one vector receives.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

struct VectorUnit {
  unsigned register_bytes = 16;
  unsigned masked_store_bytes = 0;  ///< The smallest element of a masked store; 0 without them.
  bool fast_gather = false;
  bool permutes_freely = false;  ///< One instruction picks any words of two registers.
};

VectorUnit describe_vector_unit(const Optimizer& host);

struct LaneLayout {
  unsigned width = protocol::kSimdWidth;
  /// A vector is part of one row, and each row starts a new one. Otherwise vectors take consecutive
  /// thread indices, across rows.
  bool by_rows = true;
  /// The kernel cannot tell its threadgroup, so neighbouring ones run as one long row.
  bool merges_groups = false;
  bool always_full = false;   ///< No vector lacks a thread.
  bool has_barriers = false;  ///< Or anything else at which a vector stops to let others run.
  bool yields = false;
  std::uint32_t workspace_bytes = 0;  ///< They follow all the threadgroup memory that Metal allows.
  /// The tables of `keep_shared_values` come next: `kCacheMaskRoom` bytes for the lanes that each
  /// slot holds, of which these are in use, and then the slots.
  std::uint32_t cache_mask_bytes = 0;
  std::uint32_t cache_bytes = 0;
  protocol::LaunchShape shape;
};

inline constexpr std::uint32_t kCacheMaskRoom = 4096;
/// In a core's scratch memory.
std::uint64_t cache_offset(const LaneLayout& layout);

/// Marks a load that is to stay where it is, and apart from others of the same memory.
inline constexpr llvm::StringLiteral kReadInPlace = "ingot.read-in-place";

LaneLayout choose_lane_layout(const KernelModule& kernel, const protocol::LaunchShape& shape,
                              const VectorUnit& unit);

/// The layout is kept in the IR from the pass that chooses it to those that follow it.
void store_lane_layout(llvm::Module& module, const LaneLayout& layout);
LaneLayout lane_layout_of(const Compilation& compilation);

/// Facts of a function: the bytes of scratch memory that each vector of threads needs for its local
/// arrays, and for the values that it keeps during a barrier.
inline constexpr llvm::StringLiteral kPrivateBytes = "ingot.private-bytes";
inline constexpr llvm::StringLiteral kSavedBytes = "ingot.saved-bytes";

/// The parameters of the function that runs one thread, and of its vectorized form, the step
/// function. Those with three axes are followed by the other two. A function that the kernel calls
/// has its own parameters after these.
enum class StepArgument : std::uint8_t {
  block,           ///< The argument block.
  scratch,         ///< Starts with `kScratchMargin` bytes that hold nothing.
  private_memory,  ///< Of this vector's threads.
  saved,           ///< Where this vector keeps its values during a barrier.
  state,           ///< `kStart`, or what the last step returned.
  mask,            ///< One bit for each lane that has a thread.
  lane,            ///< Has a meaning only before vectorization.
  first_index,     ///< Lane 0's index in the threadgroup.
  first_id,        ///< Lane 0's position in the threadgroup, in a layout by rows.
  group_id = first_id + 3,
  group_size = group_id + 3,
  group_origin = group_size + 3,
  inverse_size = group_origin + 3,  ///< 2^kInverseBits over `group_size`, rounded up.
  count = inverse_size + 3,
};

constexpr unsigned position_of(StepArgument argument, unsigned axis = 0) {
  return static_cast<unsigned>(argument) + axis;
}

inline llvm::Argument* argument_of(llvm::Function& function, StepArgument argument,
                                   unsigned axis = 0) {
  return function.getArg(position_of(argument, axis));
}

/// Enough to divide any thread index exactly, and few enough to do it in 32 bits.
inline constexpr unsigned kInverseBits = 21;

/// States of a step function. Each greater one names a barrier.
inline constexpr std::uint32_t kFinished = 0;
inline constexpr std::uint32_t kStart = 1;
/// Set in the state of a vector that has only let others run, and so holds any barrier closed.
inline constexpr std::uint32_t kYielded = 1U << 30;

/// Threadgroup and private memory have this much slack on each side, so a vector access that has
/// one active lane may touch the addresses of the others.
inline constexpr std::uint32_t kScratchMargin = 4096;

}  // namespace ingot::compiler
