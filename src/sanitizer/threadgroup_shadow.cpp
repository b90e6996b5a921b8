#include "sanitizer/threadgroup_shadow.hpp"

namespace ingot::sanitizer {
using backend::cpu::to_pointer;

ThreadgroupShadow::ThreadgroupShadow(const Ordering& ordering, Incidents& incidents,
                                     std::int32_t variable, std::uint64_t start, std::size_t size,
                                     const protocol::Usage& usage)
    : ordering_(ordering),
      incidents_(incidents),
      variable_(variable),
      detector_(ordering, incidents, variable, start),
      granules_((size + usage.granule - 1) / usage.granule),
      history_{.start = start, .shift = static_cast<unsigned>(std::countr_zero(usage.granule))},
      size_(size) {
  std::size_t arrays = 0;
  History().lay_out(usage, [&](bool /*is_common*/) -> Stamp* {
    ++arrays;
    return nullptr;
  });
  stamps_.resize(arrays * granules_);
  if (usage.has(AccessKind::atomic_store)) first_stores_.resize(granules_);
  history_.lay_out(usage,
                   [&](bool /*is_common*/) { return stamps_.data() + --arrays * granules_; });
}

void ThreadgroupShadow::begin_threadgroup() {
  unwritten_ = granules_;
  initialized_bytes_ = 0;
  loads_.clear();
}

void ThreadgroupShadow::perform(const Request& request) {
  if (request.site.kind == AccessKind::load) return load(request);
  if (request.site.kind != AccessKind::atomic_load) {
    record_listed_loads();
    note_write(request);
  }
  if (request.is_atomic()) {
    atomic(request);
  } else {
    request.for_each_span([&](const Span& span) { store(span); });
  }
  if (unwritten_ == 0) initialized_bytes_ = size_;
}

void ThreadgroupShadow::note_write(const Request& request) {
  if (last_write_ < ordering_.last_barrier(Memory::threadgroup)) lately_written_ = {~0ULL, 0};
  last_write_ = request.stamp;
  request.for_each_span([&](const Span& span) {
    const auto [begin, end] = span.reach();
    lately_written_ = {std::min(lately_written_.first, begin),
                       std::max(lately_written_.second, end)};
  });
}

void ThreadgroupShadow::load(const Request& request) {
  if (loads_.size() > kMostListed) record_listed_loads();
  const bool follows_write = last_write_ >= ordering_.last_barrier(Memory::threadgroup);
  request.for_each_span([&](Span span) __attribute__((always_inline)) {
    const auto [begin, end] = span.reach();
    const bool may_race =
        follows_write && begin < lately_written_.second && end > lately_written_.first;
    if (may_race || unwritten_ != 0) check_loads(request, span, may_race);
    span.load();
    loads_.emplace_back() = span;
  });
}

[[gnu::noinline]] void ThreadgroupShadow::check_loads(const Request& request, Span span,
                                                      bool may_race) {
  if (unwritten_ != 0 && !is_written(span)) {
    span.for_each([&](const Touch& read) { check_initialized(request, read); });
  }
  if (may_race) detector_.check_loads(history_, span);
}

void ThreadgroupShadow::record_listed_loads() {
  for (const Span& loads : loads_) detector_.record_loads(history_, loads);
  loads_.clear();
}

void ThreadgroupShadow::store(const Span& span) {
  if (unwritten_ == 0) return detector_.store(history_, span);
  if (const auto granules = history_.granules_of(span)) {
    std::size_t fresh = 0;
    const Stamp start = ordering_.start();
    granules->fold(history_.stores, [&](Stamp stamp, Stamp /*access*/) {
      fresh += is_negative(stamp - start) ? 1 : 0;
      return 0;
    });
    unwritten_ -= fresh;
    return detector_.store(history_, span);
  }
  for (std::uint32_t index = 0; index < span.count; ++index) {
    Span one = span.after(index);
    one.count = 1;
    note_written(one[0]);
    detector_.store(history_, one);
  }
}

void ThreadgroupShadow::atomic(const Request& request) {
  const bool writes = protocol::Usage::is_write(request.site.kind);
  request.for_each_span([&](const Span& span) {
    span.for_each([&](const Touch& touch) {
      if (!first_stores_.empty()) check_first_store(request.site.kind, touch);
      if (unwritten_ != 0) {
        if (request.site.kind != AccessKind::atomic_store) check_initialized(request, touch);
        if (writes) note_written(touch);
      }
      detector_.atomic(history_, touch, writes);
      request.direct(touch.stamp - request.stamp, touch.address);
    });
  });
}

void ThreadgroupShadow::check_first_store(AccessKind kind, const Touch& touch) {
  const std::size_t granule = history_.granule_of(touch.address);
  if (kind != AccessKind::atomic_store) {
    detector_.check_order(history_, granule, first_stores_[granule], touch);
  } else if (!is_written(granule)) {
    first_stores_[granule] = touch.stamp;
  }
}

/// False may also mean that it is not quick to tell.
bool ThreadgroupShadow::is_written(const Span& span) const {
  if (span.stride == 0 && span.count > 1 && span.size <= 1U << history_.shift) {
    return is_written(history_.granule_of(span.address)) &&
           is_written(history_.granule_of(span.address + span.size - 1));
  }
  const auto granules = history_.granules_of(span);
  const Stamp start = ordering_.start();
  return granules &&
         !is_negative(granules->fold(history_.stores,
                                     [=](Stamp stamp, Stamp /*access*/) { return stamp - start; }));
}

bool ThreadgroupShadow::is_written(std::size_t granule) const {
  const Stamp* atomics = history_[Witnesses::atomic_writes].last;
  return ordering_.is_own(history_.stores[granule]) ||
         (atomics != nullptr && ordering_.is_own(atomics[granule]));
}

std::size_t ThreadgroupShadow::count_written(std::uint64_t address, std::uint32_t size) const {
  std::size_t count = 0;
  const std::size_t last = history_.granule_of(address + size - 1);
  for (std::size_t granule = history_.granule_of(address); granule <= last; ++granule) {
    count += is_written(granule) ? 1 : 0;
  }
  return count;
}

void ThreadgroupShadow::note_written(const Touch& touch) {
  unwritten_ -= (touch.size >> history_.shift) - count_written(touch.address, touch.size);
}

void ThreadgroupShadow::clear(std::size_t granule) const {
  std::memset(to_pointer(history_.start + (granule << history_.shift)), 0,
              std::size_t{1} << history_.shift);
}

void ThreadgroupShadow::count_as_written(const Touch& touch) {
  const std::size_t last = history_.granule_of(touch.address + touch.size - 1);
  for (std::size_t granule = history_.granule_of(touch.address); granule <= last; ++granule) {
    if (is_written(granule)) continue;
    clear(granule);
    history_.stores[granule] = touch.stamp;
    --unwritten_;
  }
}

void ThreadgroupShadow::check_initialized(const Request& request, const Touch& read) {
  const std::size_t first = history_.granule_of(read.address);
  const std::size_t end = history_.granule_of(read.address + read.size - 1) + 1;
  const std::size_t written = count_written(read.address, read.size);
  if (written == end - first) [[likely]] {
    return;
  }
  for (std::size_t granule = first; granule < end; ++granule) {
    if (!is_written(granule)) clear(granule);
  }

  const protocol::Site& site = request.site;
  bool is_wrong = !site.may_be_padding;
  if (site.used_words && written != 0) {
    is_wrong = false;
    for_each_bit(*site.used_words, [&](unsigned word) {
      const std::uint32_t offset = word * protocol::kCopyWordBytes;
      is_wrong |= count_written(read.address + offset,
                                std::min(protocol::kCopyWordBytes, read.size - offset)) == 0;
    });
  }
  if (is_wrong) {
    incidents_.add({FindingKind::uninitialized_read, variable_, read.stamp,
                    static_cast<std::int64_t>(read.address - history_.start)});
  }
}

}  // namespace ingot::sanitizer
