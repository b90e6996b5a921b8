#pragma once

#include <vector>

#include "sanitizer/race_detector.hpp"
#include "sanitizer/request.hpp"

namespace ingot::sanitizer {

/// The history of one threadgroup variable, on one core. What earlier threadgroups left in it
/// counts as empty.
///
/// Most loads come in phases with no store, where they can race with nothing. So loads are only
/// listed, and enter the history if a write comes before the next barrier.
class ThreadgroupShadow {
 public:
  ThreadgroupShadow(const Ordering& ordering, Incidents& incidents, std::int32_t variable,
                    std::uint64_t start, std::size_t size, const protocol::Usage& usage);

  void begin_threadgroup();
  /// After a threadgroup barrier with `mem_threadgroup`.
  void forget_loads() { loads_.clear(); }

  /// For `protocol::Window`.
  [[nodiscard]] const std::uint64_t* initialized_bytes() const { return &initialized_bytes_; }

  /// Checks and carries out accesses that are in bounds.
  void perform(const Request& request);
  /// Before a store that bypasses the history, since it covers no whole granules.
  void count_as_written(const Touch& touch);

 private:
  static constexpr std::size_t kMostListed = 4096;

  void load(const Request& request);
  void check_loads(const Request& request, Span span, bool may_race);
  void note_write(const Request& request);
  void store(const Span& span);
  void atomic(const Request& request);
  /// Atomics never race, but one that may come before the first store may see anything.
  void check_first_store(AccessKind kind, const Touch& touch);
  void record_listed_loads();

  [[nodiscard]] bool is_written(std::size_t granule) const;
  [[nodiscard]] std::size_t count_written(std::uint64_t address, std::uint32_t size) const;
  [[nodiscard]] bool is_written(const Span& span) const;
  void note_written(const Touch& touch);
  void clear(std::size_t granule) const;
  /// Reports a read of what no thread has written, and makes that memory zero.
  void check_initialized(const Request& request, const Touch& read);

  const Ordering& ordering_;
  Incidents& incidents_;
  std::int32_t variable_;
  RaceDetector<Memory::threadgroup> detector_;
  std::size_t granules_;
  std::vector<Stamp> stamps_;
  History history_;
  std::vector<Stamp> first_stores_;  ///< For each granule whose first write was an atomic store.

  std::size_t unwritten_ = 0;  ///< Granules.
  std::uint64_t size_;
  std::uint64_t initialized_bytes_ = 0;
  Stamp last_write_ = 0;
  /// Addresses around all the writes since the barrier before that one.
  std::pair<std::uint64_t, std::uint64_t> lately_written_;
  std::vector<Span> loads_;
};

}  // namespace ingot::sanitizer
