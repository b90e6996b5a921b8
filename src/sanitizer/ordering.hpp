// Which accesses of a threadgroup's threads happen before which. The answer depends only on the
// barriers between two accesses, and so not on the order in which the threads were run.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "protocol/launch.hpp"

namespace ingot::sanitizer {

/// Who made an access, where and when. From the top: a zero, one more than the threadgroup's
/// number, its clock, the site, two flags and the thread's index. 0 stands for no access.
using Stamp = std::uint64_t;

inline constexpr Stamp kThreadMask = protocol::kMaxThreadsPerThreadgroup - 1;
inline constexpr Stamp kFirstFlag = kThreadMask + 1;
inline constexpr Stamp kSecondFlag = 2 * kFirstFlag;

/// Stamps are below 2^63, so the sign of a difference compares them, also in vector code.
constexpr bool is_negative(Stamp difference) { return difference >> 63 != 0; }

/// The clock gets the bits that a launch's threadgroups and a kernel's sites leave.
class StampFormat {
 public:
  /// Throws `limit_exceeded` if they leave too few.
  StampFormat(std::uint64_t threadgroups, std::size_t sites);

  [[nodiscard]] Stamp tick() const { return Stamp{1} << clock_shift_; }
  /// The stamps of one threadgroup span this much.
  [[nodiscard]] Stamp span() const { return Stamp{1} << group_shift_; }
  [[nodiscard]] Stamp first_of(std::uint64_t group) const { return (group + 1) << group_shift_; }
  static Stamp at_site(std::uint32_t site) { return Stamp{site} << kSiteShift; }

  [[nodiscard]] std::uint64_t group_of(Stamp stamp) const { return (stamp >> group_shift_) - 1; }
  [[nodiscard]] std::uint32_t site_of(Stamp stamp) const {
    return static_cast<std::uint32_t>((stamp & (tick() - 1)) >> kSiteShift);
  }
  static std::uint32_t thread_of(Stamp stamp) { return stamp & kThreadMask; }
  static std::uint32_t simdgroup_of(Stamp stamp) { return thread_of(stamp) / protocol::kSimdWidth; }

 private:
  static constexpr unsigned kSiteShift = 12;

  unsigned clock_shift_;
  unsigned group_shift_;
};

enum class Memory : std::uint8_t { device, threadgroup, texture };

/// How an earlier access stands to a later one, from the best ordered to the least.
enum class Relation : std::uint8_t {
  ordered,
  unflagged,  ///< The threads met in between, but not at a barrier with this memory's flag.
  other_lane,
  other_simdgroup,
  other_threadgroup,
};

/// Follows one threadgroup at a time, in rising order. Its clock ticks whenever threads meet.
class Ordering {
 public:
  /// `published` has an element for each threadgroup, and is null if the kernel has no fence.
  Ordering(const StampFormat& format, std::atomic<Stamp>* published)
      : format_(format), span_(format.span()), published_(published) {}

  void begin_threadgroup(std::uint64_t group);
  /// Without a site and a thread.
  [[nodiscard]] Stamp now() const { return base_ + clock_; }

  void pass_threadgroup_barrier(std::uint32_t flags);
  void pass_simdgroup_barrier(std::uint32_t simdgroup, std::uint32_t flags);
  void pass_simdgroup_function(std::uint32_t simdgroup);

  // A fence and then an atomic write publish what the threadgroup has done. An atomic read and then
  // a fence order what follows after all that was published, whichever atomics those were.
  void pass_fence();
  void note_atomic(bool reads, bool writes);

  [[nodiscard]] bool is_own(Stamp stamp) const { return stamp - base_ < span_; }
  /// The bits of a stamp that name a thread of the grid.
  [[nodiscard]] Stamp identity_mask() const { return ~(span_ - 1) | kThreadMask; }
  /// Stamps below these are from earlier threadgroups, or from before that barrier.
  [[nodiscard]] Stamp start() const { return base_; }
  [[nodiscard]] Stamp last_barrier(Memory memory) const {
    return base_ + group_.flagged[static_cast<std::size_t>(memory)];
  }
  /// Whether a threadgroup barrier orders the access before all that is to come.
  [[nodiscard]] bool is_behind_barrier(Stamp earlier, Memory memory) const {
    return earlier - base_ < group_.flagged[static_cast<std::size_t>(memory)];
  }

  /// The common cases of `Relation::ordered`.
  [[nodiscard]] bool is_settled(Stamp earlier, Stamp later, Memory memory) const {
    if (!is_own(earlier)) return earlier == 0 || memory == Memory::threadgroup;
    return is_behind_barrier(earlier, memory) || ((earlier ^ later) & kThreadMask) == 0;
  }

  /// A SIMD-group function needs its operands, so it orders an earlier read as a barrier would.
  [[nodiscard]] Relation relation(Stamp earlier, bool was_read, Stamp later, Memory memory) const;
  /// Whether all that would race with `later` would with one of two unordered accesses before it.
  [[nodiscard]] bool stand_for(Stamp one, Stamp other, Stamp later) const {
    const Meetings& lanes = simdgroups_[StampFormat::simdgroup_of(later)];
    const Stamp since = std::max({group_.barrier, lanes.barrier, lanes.function});
    constexpr Stamp kSimdgroupMask = kThreadMask & ~Stamp{protocol::kSimdWidth - 1};
    const Stamp apart = (one ^ other) & kSimdgroupMask;
    const Stamp elsewhere = (one ^ later) & kSimdgroupMask;
    return std::max(one - base_ - since, other - base_ - since) < span_ - since &&
           (apart != 0 || elsewhere == 0);
  }
  /// Whether its thread has met no other since.
  [[nodiscard]] bool is_recent(Stamp earlier) const;

 private:
  /// The clock after the last meeting of each kind.
  struct Meetings {
    std::array<Stamp, 3> flagged = {};  ///< By `Memory`.
    Stamp barrier = 0;
    Stamp function = 0;
  };

  void tick();
  void pass_barrier(Meetings& meetings, std::uint32_t flags);
  [[nodiscard]] bool was_published(Stamp earlier) const;

  const StampFormat& format_;
  const Stamp span_;
  std::atomic<Stamp>* published_;

  Stamp base_ = 0;
  Stamp clock_ = 0;
  Meetings group_;
  std::array<Meetings, protocol::kMaxThreadsPerThreadgroup / protocol::kSimdWidth> simdgroups_;
  Stamp last_fence_ = 0;
  bool has_read_atomic_ = false;
  bool has_acquired_ = false;
};

inline Relation Ordering::relation(Stamp earlier, bool was_read, Stamp later, Memory memory) const {
  if (is_settled(earlier, later, memory) || (has_acquired_ && was_published(earlier)))
    return Relation::ordered;
  if (!is_own(earlier)) return Relation::other_threadgroup;
  const Stamp time = earlier - base_;
  if (StampFormat::simdgroup_of(earlier) != StampFormat::simdgroup_of(later)) {
    return time < group_.barrier ? Relation::unflagged : Relation::other_simdgroup;
  }
  const Meetings& lanes = simdgroups_[StampFormat::simdgroup_of(later)];
  if (time < lanes.flagged[static_cast<std::size_t>(memory)] ||
      (was_read && time < lanes.function)) {
    return Relation::ordered;
  }
  return is_recent(earlier) ? Relation::other_lane : Relation::unflagged;
}

inline bool Ordering::is_recent(Stamp earlier) const {
  const Meetings& lanes = simdgroups_[StampFormat::simdgroup_of(earlier)];
  return earlier - base_ >= std::max({group_.barrier, lanes.barrier, lanes.function});
}

}  // namespace ingot::sanitizer
