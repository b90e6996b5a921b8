// The checks that are about neither bounds nor races.
#include "sanitizer/checker.hpp"

namespace ingot::sanitizer {
namespace {

/// A core counts as spinning after this many awaited loads in a row.
constexpr std::uint64_t kLongSpin = 1 << 14;
/// The host or another stream has this long to end a wait that nothing in the launch can.
constexpr std::chrono::seconds kPatience(2);

}  // namespace

void Checker::on_marked_use(const Request& request) {
  const protocol::Site& site = request.site;
  for_each_bit(request.lanes, [&](unsigned lane) {
    const auto mark = std::to_integer<protocol::Mark>(request.values[lane]);
    const std::uint32_t number = launch_.checks.origins[mark / 2];
    const protocol::Site& origin = launch_.checks.sites[number];
    if ((mark & protocol::kCopied) != 0) {
      const std::uint64_t pointer = request.pointer(lane);
      const std::int32_t variable =
          site.variable != protocol::kAnyVariable ? site.variable : variable_at(pointer);
      if (variable == protocol::kAnyVariable || places_[variable].device == nullptr) return;
      // A copy of unwritten memory is unwritten. An unset local has no such excuse in a buffer.
      if (origin.kind == AccessKind::load) {
        if (WrittenBytes* written = places_[variable].written)
          written->set(pointer & protocol::kAddressMask, site.size, false);
        return;
      }
      if (site.may_be_padding) return;
    }
    const Stamp use = request.stamp + lane;
    const Stamp source =
        use - StampFormat::at_site(launch_.format.site_of(use)) + StampFormat::at_site(number);
    // An unset local is wrong where it is used, and any other value where it was made.
    const bool is_local = origin.kind == AccessKind::none;
    incidents_.add({.kind = origin.finding,
                    .variable = origin.variable,
                    .access = is_local ? use : source,
                    .other = is_local ? source : use});
  });
}

void Checker::find_unwritten(const Request& request) const {
  const protocol::Site& site = request.site;
  const std::uint32_t each = site.size / site.elements;
  for_each_bit(request.lanes, [&](unsigned lane) {
    const std::uint64_t pointer = request.pointer(lane);
    const std::int32_t variable =
        site.variable != protocol::kAnyVariable ? site.variable : variable_at(pointer);
    const WrittenBytes* written =
        variable != protocol::kAnyVariable ? places_[variable].written : nullptr;
    std::uint64_t bits = 0;
    for (std::uint64_t index = 0; written != nullptr && index < site.elements; ++index) {
      if (!written->has_any((pointer & protocol::kAddressMask) + index * each, each))
        bits |= std::uint64_t{1} << index;
    }
    std::memcpy(request.values + lane * sizeof bits, &bits, sizeof bits);
  });
}

void Checker::note_spin(const Request& request) {
  if (++spins_ % kLongSpin != 0) return;
  const auto now = std::chrono::steady_clock::now();
  if (spins_ == kLongSpin) ++launch_.spinning_cores;
  if (spins_ == kLongSpin || launch_.spinning_cores != launch_.started_cores) stuck_since_ = now;
  if (now - stuck_since_ > kPatience && !launch_.is_abandoned.exchange(true)) {
    incidents_.add({FindingKind::endless_loop, protocol::kAnyVariable,
                    request.stamp + std::countr_zero(request.lanes)});
  }
  if (launch_.is_abandoned) backend::cpu::Stopper::leave();
}

void Checker::stop_spinning() {
  if (std::exchange(spins_, 0) >= kLongSpin) --launch_.spinning_cores;
}

void Checker::check_hazards(const Request& request, const Place& place) {
  const protocol::Site& site = request.site;
  const auto report = [&](FindingKind kind, unsigned lane, Stamp other) {
    const auto offset = static_cast<std::int64_t>(request.address(lane) - place.zero);
    incidents_.add({kind, request.variable, request.stamp + lane, offset, other, offset});
  };
  if (place.written != nullptr && request.is_atomic() && site.kind != AccessKind::atomic_store &&
      !site.may_be_padding) {
    for_each_bit(request.lanes, [&](unsigned lane) {
      if (!place.written->has_any(request.address(lane), site.size))
        report(FindingKind::uninitialized_read, lane, 0);
    });
  }
  if (protocol::Usage::is_write(site.kind)) {
    if (place.written != nullptr)
      request.for_each_span([&](const Span& span) { place.written->set(span); });
    return;
  }
  if (request.lanes == 0 || (!site.is_awaited && !place.overlaps)) return;
  // One lane stands for all, as they nearly always do alike.
  const unsigned lane = std::countr_zero(request.lanes);
  const Stamp write = place.device->last_write(request.address(lane), *place.recent);
  if (write == 0) return;
  const std::int32_t through = launch_.checks.sites[launch_.format.site_of(write)].variable;
  if (site.is_awaited) {
    if (!ordering_.is_own(write)) report(FindingKind::threadgroup_wait, lane, write);
  } else if (site.kind == AccessKind::load && through != request.variable &&
             through != protocol::kAnyVariable && site.variable == request.variable &&
             ordering_.is_own(write) &&
             StampFormat::thread_of(write) == StampFormat::thread_of(request.stamp + lane) &&
             ordering_.is_recent(write)) {
    report(FindingKind::overlapping_arguments, lane, write);
  }
}

}  // namespace ingot::sanitizer
