#include "sanitizer/device_shadow.hpp"

#include <thread>

namespace ingot::sanitizer {
using backend::cpu::Pages;
/// Holds the lock of one stripe at a time.
class DeviceShadow::Cursor {
 public:
  Cursor(const DeviceShadow& shadow, Recent& recent) : shadow_(shadow), recent_(recent) {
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
        visit_part(part, visit);
        move_to(part.address += part.size);
        part.values += part.size;
        part.size = span.size - part.size;
      } else if (offset + (span.count - 1) * span.stride > kStripeBytes - span.size) {
        part.count = 1 + (span.stride < 0 ? offset : kStripeBytes - span.size - offset) /
                             std::abs(span.stride);
      }
      visit_part(part, visit);
      span = span.after(part.count);
    }
  }

 private:
  [[gnu::always_inline]] void visit_part(const Span& part, const auto& visit) {
    const bool is_narrow = locked_->narrow != nullptr;
    if (is_narrow) [[unlikely]]
      decode(part);
    visit(history_, part);
    if (is_narrow) [[unlikely]]
      encode(part);
  }

  void for_each_granule(const Span& part, const auto& visit) const {
    part.for_each([&](const Touch& touch) {
      const std::size_t last = history_.granule_of(touch.address + touch.size - 1);
      for (std::size_t granule = history_.granule_of(touch.address); granule <= last; ++granule)
        visit(granule);
    });
  }

  [[gnu::noinline]] void decode(const Span& part) const {
    for_each_granule(part, [&](std::size_t granule) {
      shadow_.decode(locked_->narrow, recent_.scratch, granule);
    });
  }

  /// If some stamps have no code, the stripe opens for good.
  [[gnu::noinline]] void encode(const Span& part) {
    bool fits = true;
    for_each_granule(part, [&](std::size_t granule) {
      fits &= shadow_.encode(recent_.scratch, locked_->narrow, granule);
    });
    if (fits) return;
    std::vector<bool> is_touched(shadow_.granules_);
    for_each_granule(part, [&](std::size_t granule) { is_touched[granule] = true; });
    for (std::size_t granule = 0; granule < is_touched.size(); ++granule) {
      if (!is_touched[granule]) shadow_.decode(locked_->narrow, recent_.scratch, granule);
    }
    locked_->common = std::exchange(recent_.scratch, nullptr);
    locked_->narrow = nullptr;
  }

  /// Returns the address's offset in its stripe.
  std::uint64_t move_to(std::uint64_t address) {
    if (address - history_.start >= kStripeBytes) lock(address / kStripeBytes);
    return address % kStripeBytes;
  }

  void lock(std::uint64_t stripe) {
    unlock();
    const std::uint64_t index = stripe - shadow_.first_stripe_;
    locked_ = &shadow_.stripe_at(index);
    while (locked_->lock.exchange(1, std::memory_order_acquire) != 0) std::this_thread::yield();
    Stamp* common = locked_->common;
    if (common == nullptr) [[unlikely]] {
      if (locked_->narrow == nullptr)
        shadow_.open(index, recent_);
      else if (recent_.scratch == nullptr)
        recent_.scratch = shadow_.fresh_stamps();
      common = locked_->narrow == nullptr ? locked_->common : recent_.scratch;
    }
    Stamp* rare = reinterpret_cast<Stamp*>(shadow_.rare_.data()) + index * shadow_.rare_stamps_;
    history_.start = stripe * kStripeBytes;
    history_.lay_out(shadow_.usage_, [&](bool is_common) {
      Stamp*& next = is_common ? common : rare;
      return std::exchange(next, next + shadow_.granules_);
    });
  }

  void unlock() {
    if (locked_ != nullptr) locked_->lock.store(0, std::memory_order_release);
  }

  const DeviceShadow& shadow_;
  Recent& recent_;
  History history_;
  Stripe* locked_ = nullptr;
};

DeviceShadow::DeviceShadow(std::uint64_t begin, std::uint64_t end, const protocol::Usage& usage,
                           const NarrowStamps& codes)
    : usage_(usage),
      codes_(codes),
      first_stripe_(begin / kStripeBytes),
      granules_(kStripeBytes / usage.granule) {
  History().lay_out(usage, [&](bool is_common) -> Stamp* {
    (is_common ? common_stamps_ : rare_stamps_) += granules_;
    return nullptr;
  });
  const std::size_t stripes = end / kStripeBytes - first_stripe_ + 1;
  stripes_ = Pages(stripes * sizeof(Stripe), Pages::Sparse());
  if (is_costly()) narrow_ = Pages(stripes * granules_ * sizeof(std::uint32_t), Pages::Sparse());
  if (rare_stamps_ != 0) rare_ = Pages(stripes * rare_stamps_ * sizeof(Stamp), Pages::Sparse());
}

Stamp* DeviceShadow::fresh_stamps() const {
  constexpr std::size_t kFirstChunkStripes = 4;
  constexpr std::size_t kMostDoublings = 8;
  const std::lock_guard lock(mutex_);
  if (unused_.empty()) {
    const std::size_t stamps = common_stamps_ * kFirstChunkStripes
                               << std::min(chunks_.size(), kMostDoublings);
    const Pages& chunk = chunks_.emplace_back(stamps * sizeof(Stamp));
    chunk.prefer_huge_pages();
    unused_ = {reinterpret_cast<Stamp*>(chunk.data()), stamps};
  }
  return std::exchange(unused_, unused_.subspan(common_stamps_)).data();
}

[[gnu::noinline]] void DeviceShadow::open(std::size_t index, Recent& recent) const {
  constexpr std::size_t kOpenBytes = std::size_t{512} << 10;
  if (recent.stripes.size() * common_stamps_ * sizeof(Stamp) >= kOpenBytes) {
    Stripe& oldest = stripe_at(recent.stripes.front());
    if (oldest.lock.exchange(1, std::memory_order_acquire) == 0) {
      close(recent.stripes.front(), recent);
      oldest.lock.store(0, std::memory_order_release);
    }
    recent.stripes.pop_front();
  }
  Stripe& stripe = stripe_at(index);
  if (recent.spare.empty()) recent.spare.push_back(fresh_stamps());
  stripe.common = recent.spare.back();
  recent.spare.pop_back();
  const PackedStamps none;
  (stripe.packed != nullptr ? *stripe.packed : none).unpack({stripe.common, common_stamps_});
  // One that the kernel keeps coming back to stays open, if that takes little room.
  if (++stripe.openings == 1 || is_costly()) recent.stripes.push_back(index);
}

void DeviceShadow::close(std::size_t index, Recent& recent) const {
  constexpr std::uint32_t kMostPackings = 3;
  Stripe& stripe = stripe_at(index);
  if (stripe.packed == nullptr) {
    const std::lock_guard lock(mutex_);
    stripe.packed = &packed_.emplace_back();
  }
  if (stripe.openings > kMostPackings ||
      !stripe.packed->pack({stripe.common, common_stamps_}, recent.period)) {
    *stripe.packed = {};
    if (!is_costly()) return;
    std::uint32_t* narrow = reinterpret_cast<std::uint32_t*>(narrow_.data()) + index * granules_;
    for (std::size_t granule = 0; granule < granules_; ++granule) {
      if (!encode(stripe.common, narrow, granule)) return;
    }
    stripe.narrow = narrow;
  }
  recent.spare.push_back(std::exchange(stripe.common, nullptr));
}

bool DeviceShadow::encode(const Stamp* common, std::uint32_t* narrow, std::size_t granule) const {
  const Stamp load = common_stamps_ > granules_ ? common[granules_ + granule] : 0;
  const std::optional<std::uint32_t> code = codes_.encode({common[granule], load});
  narrow[granule] = code.value_or(0);
  return code.has_value();
}

void DeviceShadow::decode(const std::uint32_t* narrow, Stamp* common, std::size_t granule) const {
  const auto [store, load] = codes_.decode(narrow[granule]);
  common[granule] = store;
  if (common_stamps_ > granules_) common[granules_ + granule] = load;
}

Stamp DeviceShadow::last_write(std::uint64_t address, Recent& recent) const {
  Stamp last = 0;
  Cursor(*this, recent)
      .visit({0, address, 0, 1, 1}, [&](const History& history, const Span& /*part*/) {
        const Stamp* atomics = history[Witnesses::atomic_writes].last;
        const std::size_t granule = history.granule_of(address);
        last = atomics != nullptr && atomics[granule] != 0 ? atomics[granule]
                                                           : history.stores[granule];
      });
  return last;
}

void DeviceShadow::perform(const Request& request, const RaceDetector<Memory::device>& detector,
                           Recent& recent) const {
  Cursor cursor(*this, recent);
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
