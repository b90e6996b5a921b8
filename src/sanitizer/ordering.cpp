#include "sanitizer/ordering.hpp"

#include <bit>

#include "protocol/checks.hpp"
#include "support/fail.hpp"

namespace ingot::sanitizer {

StampFormat::StampFormat(std::uint64_t threadgroups, std::size_t sites)
    : clock_shift_(kSiteShift + std::bit_width(sites)),
      group_shift_(std::countl_zero(threadgroups) - 1) {
  constexpr unsigned kLeastClockBits = 4;
  if (group_shift_ < clock_shift_ + kLeastClockBits) {
    detail::fail(ErrorKind::limit_exceeded,
                 "the sanitizer cannot tell {} threadgroups of this kernel apart", threadgroups);
  }
}

void Ordering::begin_threadgroup(std::uint64_t group) {
  base_ = format_.first_of(group);
  // What SIMD-groups have met at is left from the last threadgroup only if its clock ran.
  if (std::exchange(clock_, 0) != 0) simdgroups_ = {};
  group_ = {};
  last_fence_ = 0;
  has_read_atomic_ = has_acquired_ = false;
}

void Ordering::tick() {
  if (clock_ + format_.tick() < span_) {
    clock_ += format_.tick();
  } else {
    // Without a clock, races inside the threadgroup are missed rather than made up.
    group_.flagged.fill(span_);
  }
}

void Ordering::pass_barrier(Meetings& meetings, std::uint32_t flags) {
  tick();
  meetings.barrier = clock_;
  for (const auto& [memory, flag] : {std::pair(Memory::device, protocol::kDeviceFlag),
                                     std::pair(Memory::threadgroup, protocol::kThreadgroupFlag),
                                     std::pair(Memory::texture, protocol::kTextureFlag)}) {
    Stamp& flagged = meetings.flagged[static_cast<std::size_t>(memory)];
    if ((flags & flag) != 0) flagged = std::max(flagged, clock_);
  }
}

void Ordering::pass_threadgroup_barrier(std::uint32_t flags) { pass_barrier(group_, flags); }

void Ordering::pass_simdgroup_barrier(std::uint32_t simdgroup, std::uint32_t flags) {
  pass_barrier(simdgroups_[simdgroup], flags);
}

void Ordering::pass_simdgroup_function(std::uint32_t simdgroup) {
  tick();
  simdgroups_[simdgroup].function = clock_;
}

void Ordering::pass_fence() {
  tick();
  last_fence_ = now();
  has_acquired_ = has_read_atomic_;
}

void Ordering::note_atomic(bool reads, bool writes) {
  has_read_atomic_ |= reads;
  if (writes && last_fence_ != 0) published_[format_.group_of(base_)].store(last_fence_);
}

bool Ordering::was_published(Stamp earlier) const {
  return earlier < published_[format_.group_of(earlier)].load();
}

}  // namespace ingot::sanitizer
