// Validation of the host's accesses to a buffer that is in flight.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

namespace ingot::sdk {

/// Work counts as in flight until the host has learned that it ended, so that a missing wait is
/// reported however fast the device was.
class Flight {
 public:
  void land();
  [[nodiscard]] bool is_over() const;
  /// The program has asked about some work's end, and so may know of all that has landed.
  static void observe();

 private:
  std::atomic<std::uint64_t> landed_at_ = 0;
};

/// One for each buffer. How far a kernel reaches is unknown, so a binding is taken to end at the
/// next offset at which the buffer is ever bound. Every caller holds the mirrors' lock.
class HostAccesses {
 public:
  struct Use {
    std::shared_ptr<const Flight> flight;
    std::size_t offset;
    std::size_t certain_bytes;  ///< It is known to reach this far.
    bool is_exact;              ///< And no further.
    bool writes;
    std::string description;  ///< Names the buffer and what uses it.
  };

  HostAccesses() = default;
  HostAccesses(const HostAccesses&) = delete;
  HostAccesses& operator=(const HostAccesses&) = delete;
  ~HostAccesses();

  void note_binding(std::size_t offset);
  void add(Use use);
  [[nodiscard]] bool is_in_flight();
  void check(std::size_t offset, std::size_t bytes, bool writes);

 private:
  /// An access that a later binding may still show to be beyond the use, as in a ring buffer.
  struct Suspicion {
    std::size_t bound_at;
    std::size_t accessed_at;
    std::string message;
  };

  void report_suspicions();
  static std::set<HostAccesses*>& suspects();

  std::vector<Use> uses_;
  std::set<std::size_t> offsets_;
  std::vector<Suspicion> suspicions_;
};

}  // namespace ingot::sdk
