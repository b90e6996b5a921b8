#pragma once

#include "backends/cpu/memory.hpp"
#include "sanitizer/race_detector.hpp"
#include "sanitizer/request.hpp"

namespace ingot::sanitizer {

/// The history of a range of device memory during one launch, which all threadgroups share. It
/// takes room only where the kernel goes.
class DeviceShadow {
 public:
  /// Throws `out_of_memory`.
  DeviceShadow(std::uint64_t begin, std::uint64_t end, const protocol::Usage& usage);

  /// Checks and carries out accesses that are in bounds. Any thread may call it.
  void perform(const Request& request, const RaceDetector<Memory::device>& detector) const;

 private:
  class Cursor;

  /// Memory is locked in stripes of this size. A value moves under the same lock as its stamp, so
  /// that stores can be compared.
  static constexpr std::uint64_t kStripeBytes = 4096;

  protocol::Usage usage_;
  std::uint64_t first_stripe_;
  std::size_t granules_;  ///< In a stripe.
  // The stamps of a stripe in each mapping. The first has the lock in front of them.
  std::size_t common_stamps_;
  std::size_t rare_stamps_ = 0;
  backend::cpu::Pages common_;
  backend::cpu::Pages rare_;
};

}  // namespace ingot::sanitizer
