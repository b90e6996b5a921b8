#pragma once

#include <array>
#include <span>
#include <vector>

#include "sanitizer/incidents.hpp"

namespace ingot::sanitizer {

/// Watches the SIMD-groups of a threadgroup come to its barriers. Threads that have ended hold
/// nothing up, as on Apple's GPUs, so missing a barrier is a fault only for one that comes to
/// another, or that goes on to write memory in the code that follows it.
class BarrierWatch {
 public:
  BarrierWatch(const StampFormat& format, std::span<const protocol::Site> sites,
               Incidents& incidents)
      : format_(format), sites_(sites), incidents_(incidents) {}

  void begin_threadgroup();
  /// `stamp` is that of lane 0, whether or not it is among `lanes`.
  void arrive(Stamp stamp, std::uint32_t lanes, std::uint32_t flags);
  /// Likewise, for a write that has `Site::passed_barriers`.
  void note_write(Stamp stamp, std::uint32_t lanes);

  /// A SIMD-group that runs while it counts as waiting shows that all have arrived.
  [[nodiscard]] bool is_waiting(std::uint32_t simdgroup) const {
    return (waiting_ >> simdgroup & 1) != 0;
  }
  /// Returns the flags that all gave.
  std::uint32_t release();

 private:
  struct Absence {
    std::uint32_t lanes = 0;
    Stamp arrival = 0;  ///< Of a thread that came to the barrier that they missed.
  };

  void report(Stamp one, Stamp other);
  void check_not_skipped(Stamp arrival, Stamp write);

  const StampFormat& format_;
  std::span<const protocol::Site> sites_;
  Incidents& incidents_;
  std::uint32_t waiting_ = 0;
  std::uint32_t flags_ = 0;
  Stamp first_arrival_ = 0;
  std::uint32_t incomplete_ = 0;  ///< The SIMD-groups that have an absence.
  std::array<Absence, protocol::kMaxThreadsPerThreadgroup / protocol::kSimdWidth> absences_;
  std::vector<Stamp> writes_;  ///< Before the first arrival, one of each site.
  bool has_diverged_ = false;
};

}  // namespace ingot::sanitizer
