#include "sanitizer/barriers.hpp"

#include <bit>
#include <utility>

namespace ingot::sanitizer {

void BarrierWatch::begin_threadgroup() {
  waiting_ = 0;
  has_diverged_ = false;
  if (std::exchange(incomplete_, 0) != 0) absences_ = {};
}

void BarrierWatch::arrive(Stamp stamp, std::uint32_t lanes, std::uint32_t flags) {
  const std::uint32_t simdgroup = StampFormat::simdgroup_of(stamp);
  const Stamp arrival = stamp + std::countr_zero(lanes);
  if (waiting_ == 0) {
    first_arrival_ = arrival;
    flags_ = flags;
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

std::uint32_t BarrierWatch::release() {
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
