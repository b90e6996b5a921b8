// How code for a debugger and its host work together. The code is that of one thread, unoptimized,
// and the host runs each thread of a threadgroup on a stack of its own.
//
// A thread stops wherever the others of its SIMD-group could notice it, and says how far it has
// come. Places are numbered in program order, and the lanes that are furthest behind go next. That
// keeps them in lockstep, and brings them together again after a branch.
#pragma once

#include <array>
#include <cstdint>

#include "protocol/launch.hpp"

namespace ingot::protocol {

enum class Stop : std::uint32_t {
  // Around a call. The thread goes straight on.
  enter,
  leave,

  access,  ///< Also the top of a loop.
  atomic,
  threadgroup_barrier,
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

/// In the order of the compiler's geometry primitives.
enum class Coordinate : std::uint8_t {
  position,
  local_id,
  group_id,
  group_size,
  dispatch_size,
  group_count,
  grid_size,
  count
};

struct DebuggedThread {
  std::uint32_t index;
  std::array<Extent, static_cast<std::size_t>(Coordinate::count)> coordinates;
  /// A SIMD-group function's operands, and then its results.
  std::array<std::uint32_t, 6> words;
  /// For a reduction or a scan. The lane's operand is followed by the identity.
  std::uint32_t (*combine)(std::uint32_t, std::uint32_t);
  void* threadgroup_memory;
  void* globals;
  void* const* arguments;  ///< One for each binding.
};

// The code imports these: `DebuggedThread* current()` and `void stop(Stop, uint32_t place)`.
inline constexpr const char* kCurrentThreadSymbol = "__ingot_debug_current";
inline constexpr const char* kStopSymbol = "__ingot_debug_stop";

}  // namespace ingot::protocol
