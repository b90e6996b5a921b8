#include "sanitizer/device_shadow.hpp"

#include <thread>

namespace ingot::sanitizer {
using backend::cpu::Pages;
using backend::cpu::to_pointer;
namespace {

constexpr std::size_t kLockStamps = 8;  ///< A cache line.

}  // namespace

/// Holds the lock of one stripe at a time.
class DeviceShadow::Cursor {
 public:
  explicit Cursor(const DeviceShadow& shadow) : shadow_(shadow) {
    history_.shift = std::countr_zero(shadow.usage_.granule);
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() { unlock(); }

  /// Calls `visit(history, part)` for the part of an access in each stripe.
  [[gnu::always_inline]] void visit(Touch touch, const auto& visit) {
    if (touch.address - history_.start <= kStripeBytes - touch.size) [[likely]] {
      return visit(history_, touch);
    }
    visit_elsewhere(touch, visit);
  }

 private:
  [[gnu::noinline]] void visit_elsewhere(Touch touch, const auto& visit) {
    while (touch.size != 0) {
      move_to(touch.address / kStripeBytes);
      const auto size = static_cast<std::uint32_t>(
          std::min<std::uint64_t>(touch.size, history_.start + kStripeBytes - touch.address));
      visit(history_, Touch{touch.stamp, touch.address, size});
      touch = {touch.stamp, touch.address + size, touch.size - size};
    }
  }

  void move_to(std::uint64_t stripe) {
    unlock();
    const std::uint64_t index = stripe - shadow_.first_stripe_;
    lock_ = reinterpret_cast<Stamp*>(shadow_.common_.data()) + index * shadow_.common_stamps_;
    while (std::atomic_ref(*lock_).exchange(1, std::memory_order_acquire) != 0) {
      std::this_thread::yield();
    }
    Stamp* common = lock_ + kLockStamps;
    Stamp* rare = reinterpret_cast<Stamp*>(shadow_.rare_.data()) + index * shadow_.rare_stamps_;
    history_.start = stripe * kStripeBytes;
    history_.lay_out(shadow_.usage_, [&](bool is_common) {
      Stamp*& next = is_common ? common : rare;
      return std::exchange(next, next + shadow_.granules_);
    });
  }

  void unlock() {
    if (lock_ != nullptr) std::atomic_ref(*lock_).store(0, std::memory_order_release);
  }

  const DeviceShadow& shadow_;
  History history_;
  Stamp* lock_ = nullptr;
};

DeviceShadow::DeviceShadow(std::uint64_t begin, std::uint64_t end, const protocol::Usage& usage)
    : usage_(usage),
      first_stripe_(begin / kStripeBytes),
      granules_(kStripeBytes / usage.granule),
      common_stamps_(kLockStamps) {
  History().lay_out(usage, [&](bool is_common) -> Stamp* {
    (is_common ? common_stamps_ : rare_stamps_) += granules_;
    return nullptr;
  });
  const std::size_t stripes = end / kStripeBytes - first_stripe_ + 1;
  common_ = Pages(stripes * common_stamps_ * sizeof(Stamp));
  common_.prefer_huge_pages();
  if (rare_stamps_ != 0) rare_ = Pages(stripes * rare_stamps_ * sizeof(Stamp));
}

void DeviceShadow::perform(const Request& request,
                           const RaceDetector<Memory::device>& detector) const {
  Cursor cursor(*this);
  if (request.is_atomic()) {
    for_each_lane(request.lanes, [&](unsigned lane) {
      cursor.visit(request.touch(lane), [&](const History& history, const Touch& part) {
        detector.atomic(history, part, protocol::Usage::is_write(request.site.kind));
      });
    });
    return request.perform();
  }
  with_size(request.site.size, [&](auto size) {
    const auto transfer = [&](const auto& act) {
      for_each_lane(request.lanes, [&](unsigned lane) {
        const Touch whole{request.stamp + lane, request.address(lane), size};
        cursor.visit(whole, [&, lane, whole](const History& history, const Touch& part) {
          act(history, part, request.values + lane * size + (part.address - whole.address));
        });
      });
    };
    if (request.site.kind == AccessKind::load) {
      transfer([&](const History& history, const Touch& part, std::byte* value) {
        detector.check_load(history, part);
        detector.record(history, Witnesses::loads, part);
        std::memcpy(value, to_pointer(part.address), part.size);
      });
    } else {
      transfer([&](const History& history, const Touch& part, const std::byte* value) {
        std::byte* memory = to_pointer(part.address);
        detector.store(history, part, [&] { return std::memcmp(memory, value, part.size) != 0; });
        std::memcpy(memory, value, part.size);
      });
    }
  });
}

}  // namespace ingot::sanitizer
