// What a stream that sanitizes finds in kernels. See docs/sanitizer.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/error.hpp"
#include "ingot/export.hpp"

namespace ingot {

enum class FindingKind : std::uint8_t {
  out_of_bounds,
  misaligned,
  data_race,
  uninitialized_read,
  barrier_divergence,
  wrong_scope,        ///< A tensor operation names other SIMD-groups than its threadgroup has.
  partial_simdgroup,  ///< A `simdgroup_matrix` operation lacks some lanes.
  endless_loop,
  failed_assertion,
  unportable_source,  ///< Strict mode refuses it.
  // Warnings.
  missing_memory_flag,  ///< Only a barrier without this memory's flag orders two accesses.
  same_value_stores,    ///< Threads store to one place in no order, but all store the same.
  inactive_lane,        ///< What a shuffle took from one is used.
  outside_domain,       ///< Of a fast math function on Apple's GPUs.
  half_overflow,
  wrapped_offset,
  nan_exchange,           ///< A compare-exchange of floats expects NaN.
  threadgroup_wait,       ///< A loop waits for another threadgroup.
  overlapping_arguments,  ///< A thread reads through one what it has written through another.
  doubtful_binding,
};

enum class AddressSpace : std::uint8_t { device, constant, threadgroup, thread, texture };

enum class AccessKind : std::uint8_t {
  load,
  store,
  atomic_load,
  atomic_store,
  atomic_update,
  barrier,
  operation,  ///< Anything else that a thread does.
  none,       ///< The finding is about the source or the call, and has no thread.
};

/// These give the enumerator's name.
INGOT_API std::string_view to_string(FindingKind kind) noexcept;
INGOT_API std::string_view to_string(AddressSpace space) noexcept;
INGOT_API std::string_view to_string(AccessKind kind) noexcept;

struct SourceFrame {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  std::string text;  ///< That line of the source.

  friend bool operator==(const SourceFrame&, const SourceFrame&) = default;
};

/// One thing that one thread did.
struct ThreadAccess {
  AccessKind kind = AccessKind::load;
  /// In bytes from the start of the variable. With no variable, the address.
  std::int64_t offset = 0;
  std::uint32_t size = 0;       ///< In bytes; 0 for a barrier.
  std::uint32_t alignment = 1;  ///< What the accessed type needs.

  std::array<std::uint32_t, 3> thread = {};       ///< `thread_position_in_grid`
  std::array<std::uint32_t, 3> threadgroup = {};  ///< `threadgroup_position_in_grid`
  std::uint32_t thread_index = 0;                 ///< `thread_index_in_threadgroup`

  /// The statement, then each caller out to the kernel.
  std::vector<SourceFrame> stack;
  /// In level 0 of a bound texture: x, y, and the depth or the slice.
  std::optional<std::array<std::uint32_t, 3>> texel = {};
};

/// A buffer or threadgroup argument as it was bound, or a declared variable or member array.
struct KernelVariable {
  std::string name;
  AddressSpace space = AddressSpace::device;
  std::uint64_t size = 0;              ///< In bytes.
  std::optional<std::uint32_t> index;  ///< Of an argument.
};

/// An index outside a texture or a tensor, or the threads of an operation with the wrong scope.
struct BadIndex {
  std::string dimension;  ///< `x`, `y`, `z`, `slice`, `level`, `threads`, or as in `dimension 0`.
  std::int64_t index = 0;
  std::int64_t extent = 0;
};

struct Finding {
  FindingKind kind = FindingKind::out_of_bounds;
  std::string kernel;
  std::optional<KernelVariable> variable;  ///< None for a barrier, or a pointer into nothing.
  ThreadAccess access;
  std::optional<ThreadAccess>
      other;  ///< The other side of a race or a divergence, or where a value came from or went.
  /// How often it happened at these lines. The fields above describe one of those times.
  std::uint64_t count = 1;
  std::optional<BadIndex> bad_index = {};
  std::string detail = {};  ///< What is wrong, unless the other fields say it all.

  [[nodiscard]] bool is_warning() const noexcept {
    return kind >= FindingKind::missing_memory_flag;
  }
};

/// A report of several lines, for people.
INGOT_API std::string to_string(const Finding& finding);
INGOT_API std::string to_json(std::span<const Finding> findings);
/// SARIF 2.1.0, with which a CI job annotates a pull request. Paths under the working directory are
/// made relative to it.
INGOT_API std::string to_sarif(std::span<const Finding> findings);

/// What waiting for a stream throws once its kernels have made an error. The kind is
/// `sanitizer_finding`, the message is the reports, and the stream stays usable.
class INGOT_API SanitizerError : public Error {
 public:
  explicit SanitizerError(std::vector<Finding> findings);

  /// The errors, and any warnings that came with them.
  [[nodiscard]] const std::vector<Finding>& findings() const noexcept { return *findings_; }

 private:
  std::shared_ptr<const std::vector<Finding>> findings_;
};

}  // namespace ingot
