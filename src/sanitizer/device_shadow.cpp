#include "sanitizer/device_shadow.hpp"

#include <thread>

namespace ingot::sanitizer {
using backend::cpu::Pages;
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

  /// Calls `visit(history, part)` for the part of a span in each stripe.
  void visit(Span span, const auto& visit) {
    while (span.count != 0) {
      const std::uint64_t offset = move_to(span.address);
      Span part = span;
      if (offset + span.size > kStripeBytes) [[unlikely]] {
        part.count = 1;
        part.size = kStripeBytes - offset;
        visit(history_, part);
        move_to(part.address += part.size);
        part.values += part.size;
        part.size = span.size - part.size;
      } else if (offset + (span.count - 1) * span.stride > kStripeBytes - span.size) {
        part.count = 1 + (span.stride < 0 ? offset : kStripeBytes - span.size - offset) /
                             std::abs(span.stride);
      }
      visit(history_, part);
      span = span.after(part.count);
    }
  }

 private:
  /// Returns the address's offset in its stripe.
  std::uint64_t move_to(std::uint64_t address) {
    if (address - history_.start >= kStripeBytes) lock(address / kStripeBytes);
    return address % kStripeBytes;
  }

  void lock(std::uint64_t stripe) {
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
  const AccessKind kind = request.site.kind;
  request.for_each_span([&](const Span& span) {
    cursor.visit(span, [&](const History& history, const Span& part) {
      if (kind == AccessKind::store) return detector.store(history, part);
      if (kind == AccessKind::load) {
        detector.check_loads(history, part);
        detector.record_loads(history, part);
        return part.load();
      }
      part.for_each([&](const Touch& touch) {
        detector.atomic(history, touch, protocol::Usage::is_write(kind));
      });
    });
  });
  if (request.is_atomic()) request.perform();
}

}  // namespace ingot::sanitizer
