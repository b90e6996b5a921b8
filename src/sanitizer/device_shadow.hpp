#pragma once

#include <deque>
#include <mutex>

#include "backends/cpu/memory.hpp"
#include "sanitizer/narrow_stamps.hpp"
#include "sanitizer/packed_stamps.hpp"
#include "sanitizer/race_detector.hpp"
#include "sanitizer/request.hpp"

namespace ingot::sanitizer {

/// The history of a range of device memory during one launch, which all threadgroups share. It
/// takes room only where the kernel goes, and a stripe that a core has left behind is packed.
/// If that fails or has to be undone too often, a stripe of small granules becomes narrow.
class DeviceShadow {
 public:
  /// What one core keeps of a shadow.
  struct Recent {
    std::deque<std::size_t> stripes;  ///< Those that it has opened, the oldest first.
    std::vector<Stamp*> spare;
    std::size_t period = 1;
    Stamp* scratch = nullptr;  ///< For the granules of a narrow stripe that an access touches.
  };

  /// Throws `out_of_memory`.
  DeviceShadow(std::uint64_t begin, std::uint64_t end, const protocol::Usage& usage,
               const NarrowStamps& codes);

  /// Checks and carries out accesses that are in bounds. Any thread may call it.
  void perform(const Request& request, const RaceDetector<Memory::device>& detector,
               Recent& recent) const;
  /// The last write of the byte at that address, or 0.
  [[nodiscard]] Stamp last_write(std::uint64_t address, Recent& recent) const;

 private:
  class Cursor;

  /// Memory is locked in stripes of this size. A value moves under the same lock as its stamp, so
  /// that stores can be compared.
  static constexpr std::uint64_t kStripeBytes = 4096;

  /// All zeros until it is first opened.
  struct alignas(64) Stripe {
    std::atomic<std::uint32_t> lock;
    std::uint32_t openings;
    Stamp* common;  ///< Null unless it is open.
    PackedStamps* packed;
    std::uint32_t* narrow;  ///< Null unless the stamps are there.
  };

  [[nodiscard]] Stripe& stripe_at(std::size_t index) const {
    return reinterpret_cast<Stripe*>(stripes_.data())[index];
  }
  // The caller holds that stripe's lock.
  void open(std::size_t index, Recent& recent) const;
  void close(std::size_t index, Recent& recent) const;
  /// These move one granule's stamps between its code and the arrays that `common` starts.
  bool encode(const Stamp* common, std::uint32_t* narrow, std::size_t granule) const;
  void decode(const std::uint32_t* narrow, Stamp* common, std::size_t granule) const;
  /// Whether an open stripe takes more than four times the room of its memory.
  [[nodiscard]] bool is_costly() const { return common_stamps_ * sizeof(Stamp) > 4 * kStripeBytes; }
  [[nodiscard]] Stamp* fresh_stamps() const;

  protocol::Usage usage_;
  const NarrowStamps& codes_;
  std::uint64_t first_stripe_;
  std::size_t granules_;  ///< In a stripe.
  // The stamps of a stripe: those that any access needs, and those of sharing and of atomics.
  std::size_t common_stamps_ = 0;
  std::size_t rare_stamps_ = 0;
  backend::cpu::Pages stripes_;
  backend::cpu::Pages rare_;
  backend::cpu::Pages narrow_;

  mutable std::mutex mutex_;
  mutable std::vector<backend::cpu::Pages> chunks_;
  mutable std::span<Stamp> unused_;  ///< Of the last chunk.
  mutable std::deque<PackedStamps> packed_;
};

}  // namespace ingot::sanitizer
