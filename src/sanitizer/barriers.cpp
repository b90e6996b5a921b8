#include "sanitizer/barriers.hpp"

#include <bit>
#include <utility>

namespace ingot::sanitizer {

void BarrierWatch::begin_threadgroup() {
  waiting_ = 0;
  has_diverged_ = false;
  writes_.clear();
  if (std::exchange(incomplete_, 0) != 0) absences_ = {};
}

void BarrierWatch::arrive(Stamp stamp, std::uint32_t lanes, std::uint32_t flags) {
  const std::uint32_t simdgroup = StampFormat::simdgroup_of(stamp);
  const Stamp arrival = stamp + std::countr_zero(lanes);
  if (waiting_ == 0) {
    first_arrival_ = arrival;
    flags_ = flags;
    for (const Stamp write : writes_) check_not_skipped(arrival, write);
  } else if (format_.site_of(arrival) != format_.site_of(first_arrival_)) {
    report(first_arrival_, arrival);
  }
  flags_ &= flags;
  waiting_ |= 1U << simdgroup;

  Absence& absence = absences_[simdgroup];
  if (const std::uint32_t late = lanes & absence.lanes; late != 0) {
    report(absence.arrival, stamp + std::countr_zero(late));
  }
  if (~lanes != absence.lanes) {
    absence = {~lanes, arrival};
    incomplete_ |= 1U << simdgroup;
  }
}

void BarrierWatch::note_write(Stamp stamp, std::uint32_t lanes) {
  const Absence& absence = absences_[StampFormat::simdgroup_of(stamp)];
  if (const std::uint32_t late = lanes & absence.lanes; late != 0)
    check_not_skipped(absence.arrival, stamp + std::countr_zero(late));
  const Stamp write = stamp + std::countr_zero(lanes);
  if (waiting_ != 0) return check_not_skipped(first_arrival_, write);
  const auto is_here = [&](Stamp known) {
    return format_.site_of(known) == format_.site_of(write);
  };
  if (std::ranges::none_of(writes_, is_here)) writes_.push_back(write);
}

void BarrierWatch::check_not_skipped(Stamp arrival, Stamp write) {
  if (std::ranges::count(sites_[format_.site_of(write)].passed_barriers,
                         format_.site_of(arrival)) != 0)
    report(arrival, write);
}

std::uint32_t BarrierWatch::release() {
  writes_.clear();
  waiting_ = 0;
  return flags_;
}

void BarrierWatch::report(Stamp one, Stamp other) {
  // From here on, the threadgroup's barriers are out of step.
  if (std::exchange(has_diverged_, true)) return;
  incidents_.add({.kind = FindingKind::barrier_divergence,
                  .variable = protocol::kAnyVariable,
                  .access = one,
                  .other = other});
}

}  // namespace ingot::sanitizer
