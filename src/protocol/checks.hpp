// How checked code and the sanitizer work together. The code calls the sanitizer once for all the
// active lanes of a SIMD-group, and the sanitizer carries out the accesses as a plain run
// would.
//
// A pointer holds a tag above its address, which names the variable that it was derived from. So
// the variable is known however far the pointer has strayed, and whatever lies there.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/sanitizer.hpp"
#include "protocol/launch.hpp"

namespace ingot::protocol {

/// The tag is one more than the variable's number, or 0 for an address that came from elsewhere.
inline constexpr unsigned kTagShift = 48;
inline constexpr std::uint64_t kAddressMask = (std::uint64_t{1} << kTagShift) - 1;

constexpr std::uint64_t tag_of(std::size_t variable) { return (variable + 1ULL) << kTagShift; }

/// What the name of a body-only kernel is given in its source.
inline constexpr std::string_view kBodyKernelPrefix = "custom_kernel_";

/// The most that one site accesses. Longer copies are loops.
inline constexpr std::uint32_t kMaxAccessBytes = 64;
/// A copy is judged initialized word by word, since it also moves padding.
inline constexpr std::uint32_t kCopyWordBytes = 4;
inline constexpr std::uint32_t kMaxGranule = 16;

/// How a kernel may use some memory.
struct Usage {
  std::uint32_t kinds = 0;  ///< A bit for each `AccessKind`.
  /// A power of two that divides the address and the size of every write.
  std::uint32_t granule = kMaxGranule;

  static constexpr std::uint32_t bit(AccessKind kind) { return 1U << static_cast<unsigned>(kind); }
  static constexpr bool is_write(AccessKind kind) {
    return kind != AccessKind::load && kind != AccessKind::atomic_load;
  }

  [[nodiscard]] bool has(AccessKind kind) const { return (kinds & bit(kind)) != 0; }
  [[nodiscard]] bool writes() const {
    return (kinds & ~(bit(AccessKind::load) | bit(AccessKind::atomic_load))) != 0;
  }
  void include(const Usage& other) {
    kinds |= other.kinds;
    granule = other.granule < granule ? other.granule : granule;
  }
};

struct CheckedVariable {
  KernelVariable declared;  ///< An argument's size comes with the launch.
  Usage usage = {};
  /// The sanitizer provides its memory. Otherwise it is bound, or the code's own.
  bool hosted = false;
  /// For an argument, its position in `Program::bindings`.
  std::optional<std::uint32_t> binding = {};
};

enum class SiteRole : std::uint8_t {
  // For `CheckedBlock::access`.
  access,
  refusal,     ///< An access that the code has judged bad. Its addresses are offsets.
  subscript,   ///< One beyond an array inside a variable. The access follows. Likewise.
  definition,  ///< Gives the address of a constant.
  /// An index outside the texture or the tensor at the address. The value is that index, and then
  /// the extent with a `layouts::dimension` above `kDimensionShift`.
  outside,
  hazard,      ///< The site's own finding has happened.
  marked_use,  ///< A value with a mark, which is the call's value, decides something or is stored.
  is_unwritten,  ///< Gives a word with a bit for each element that a load took: 1 if nothing has
                 ///< written it.
  // For `CheckedBlock::event`.
  threadgroup_barrier,
  simdgroup_barrier,
  simdgroup_function,
  fence,
  // These are never called.
  origin,  ///< Where a mark comes from.
  notice,  ///< A finding of every launch.
};

/// Beside each value that may be in doubt, checked code computes a *mark*. It is 0 for a sound
/// value, and otherwise twice an index into `Checks::origins`. Errors have the high indices, since
/// the greater of two marks wins. `kCopied` is added until something computes with the value.
using Mark = std::uint8_t;
inline constexpr Mark kCopied = 1;
inline constexpr std::uint32_t kOrigins = 128;

inline constexpr unsigned kDimensionShift = 56;

inline constexpr std::int32_t kAnyVariable = -1;

/// A place in the code that calls the sanitizer.
struct Site {
  SiteRole role = SiteRole::access;
  AccessKind kind = AccessKind::barrier;
  std::int32_t variable = kAnyVariable;
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  /// For a load that is part of a copy, a bit for each word that the kernel computes with.
  std::optional<std::uint32_t> used_words = {};
  /// What it moves may be padding, as in a long copy, or goes unseen, as in an exchange.
  bool may_be_padding = false;
  bool is_awaited = false;     ///< A loop cannot end until what this loads has changed.
  std::uint32_t elements = 1;  ///< Of a vector.
  /// For a write, the sites of the barriers that lead to it, and to which it leads no more.
  std::vector<std::uint32_t> passed_barriers = {};
  FindingKind finding = FindingKind::out_of_bounds;  ///< Of a hazard, an origin or a notice.
  std::string detail = {};
  std::vector<SourceFrame> stack = {};
};

/// A kernel's parameter that gives a position, as it is declared.
struct Position {
  enum class Of : std::uint8_t { thread_in_grid, thread_in_threadgroup, threadgroup_in_grid };

  std::string name;
  Of of = Of::thread_in_grid;
  std::uint32_t components = 1;
  std::uint32_t bits = 32;
};

struct Checks {
  std::string kernel;
  std::vector<CheckedVariable> variables;
  std::vector<Site> sites;
  Usage indirect;  ///< Of memory that is reached through addresses in other memory.
  std::vector<std::uint32_t> origins;  ///< Sites, for the marks that occur.
  std::vector<Position> positions;
  std::vector<SourceFrame> declaration;  ///< Of the kernel.
};

std::string encode(const Checks& checks);
Checks decode_checks(std::string_view bytes);

/// The bits of `mem_flags`.
inline constexpr std::uint32_t kDeviceFlag = 1;
inline constexpr std::uint32_t kThreadgroupFlag = 2;
inline constexpr std::uint32_t kTextureFlag = 4;

/// The pointers of a SIMD-group. Lanes fall into runs, along which a pointer rises evenly.
struct LanePointers {
  std::uint32_t run_bits;  ///< The logarithm of a run's length.
  std::int32_t stride;
  std::array<std::uint64_t, kSimdWidth> leaders;  ///< The first of each run.
};

/// What checked code has in place of an argument block. A `Window` for each variable follows it.
struct CheckedBlock {
  Geometry geometry;
  void* checker;
  std::uint32_t* overflow;  ///< As `Program::overflow_offset` describes.
  /// `values` has a slot for each lane: its value, or for an atomic the address to operate on.
  void (*access)(void* checker, std::uint32_t site, std::uint32_t first_thread, std::uint32_t lanes,
                 const LanePointers* pointers, std::byte* values);
  void (*event)(void* checker, std::uint32_t site, std::uint32_t first_thread, std::uint32_t lanes,
                std::uint32_t flags);
};

struct Window {
  std::uint64_t pointer;  ///< With its tag; null if nothing is bound.
  std::uint64_t address;
  /// The code may load from this many bytes by itself, because nothing writes them.
  std::uint64_t constant_bytes;
  /// Of threadgroup memory: its size once the threadgroup has written all of it, and 0 before.
  const std::uint64_t* initialized_bytes;
};

}  // namespace ingot::protocol
