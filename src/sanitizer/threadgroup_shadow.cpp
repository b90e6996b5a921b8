#include "sanitizer/threadgroup_shadow.hpp"

#include <limits>

namespace ingot::sanitizer {
using backend::cpu::to_pointer;

static_assert(protocol::kMaxThreadgroupBytes <= std::numeric_limits<std::uint16_t>::max());

ThreadgroupShadow::ThreadgroupShadow(const Ordering& ordering, Incidents& incidents,
                                     std::int32_t variable, std::uint64_t start, std::size_t size,
                                     const protocol::Usage& usage)
    : ordering_(ordering),
      incidents_(incidents),
      variable_(variable),
      detector_(ordering, incidents, variable, start),
      granules_((size + usage.granule - 1) / usage.granule),
      history_{.start = start, .shift = static_cast<unsigned>(std::countr_zero(usage.granule))} {
  std::size_t arrays = 0;
  History().lay_out(usage, [&](bool /*is_common*/) -> Stamp* {
    ++arrays;
    return nullptr;
  });
  stamps_.resize(arrays * granules_);
  history_.lay_out(usage,
                   [&](bool /*is_common*/) { return stamps_.data() + --arrays * granules_; });
}

void ThreadgroupShadow::begin_threadgroup() {
  unwritten_ = granules_;
  listed_ = 0;
}

void ThreadgroupShadow::perform(const Request& request) {
  if (request.site.kind == AccessKind::load) return load(request);
  if (request.site.kind != AccessKind::atomic_load) {
    record_listed_loads();
    last_write_ = request.stamp;
  }
  request.is_atomic() ? atomic(request) : store(request);
}

void ThreadgroupShadow::load(const Request& request) {
  const bool may_race = !ordering_.is_behind_barrier(last_write_, Memory::threadgroup);
  if (may_race || unwritten_ != 0) {
    for_each_lane(request.lanes, [&](unsigned lane) {
      const Touch read = request.touch(lane);
      if (unwritten_ != 0) check_initialized(request, read);
      if (may_race) detector_.check_load(history_, read);
    });
  }
  request.perform();

  if (listed_ == kMostListed) record_listed_loads();
  if (listed_ == loads_.size()) loads_.emplace_back();
  ListedLoad& listed = loads_[listed_++];
  listed.stamp = request.stamp;
  listed.lanes = request.lanes;
  listed.size = request.site.size;
  const std::uint64_t* pointers = request.pointers;
  const std::uint64_t start = history_.start;
  for (unsigned lane = 0; lane < protocol::kSimdWidth; ++lane) {
    listed.offsets[lane] = static_cast<std::uint16_t>(pointers[lane] - start);
  }
}

void ThreadgroupShadow::record_listed_loads() {
  for (const ListedLoad& listed : std::span(loads_).first(std::exchange(listed_, 0))) {
    for_each_lane(listed.lanes, [&](unsigned lane) {
      detector_.record(history_, Witnesses::loads,
                       {listed.stamp + lane, history_.start + listed.offsets[lane], listed.size});
    });
  }
}

void ThreadgroupShadow::store(const Request& request) {
  with_size(request.site.size, [&](auto size) {
    for_each_lane(request.lanes, [&](unsigned lane) {
      const Touch write{request.stamp + lane, request.address(lane), size};
      std::byte* memory = to_pointer(write.address);
      const std::byte* value = request.values + lane * size;
      note_written(write);
      detector_.store(history_, write, [&] { return std::memcmp(memory, value, size) != 0; });
      std::memcpy(memory, value, size);
    });
  });
}

void ThreadgroupShadow::atomic(const Request& request) {
  const bool writes = protocol::Usage::is_write(request.site.kind);
  for_each_lane(request.lanes, [&](unsigned lane) {
    const Touch touch = request.touch(lane);
    if (unwritten_ != 0 && request.site.kind != AccessKind::atomic_store) {
      check_initialized(request, touch);
    }
    if (writes) note_written(touch);
    detector_.atomic(history_, touch, writes);
  });
  request.perform();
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
  if (unwritten_ != 0) {
    unwritten_ -= (touch.size >> history_.shift) - count_written(touch.address, touch.size);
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
    if (is_written(granule)) continue;
    std::memset(to_pointer(history_.start + (granule << history_.shift)), 0,
                std::size_t{1} << history_.shift);
  }

  const protocol::Site& site = request.site;
  bool is_wrong = !site.may_be_padding;
  if (site.used_words && written != 0) {
    is_wrong = false;
    for_each_lane(*site.used_words, [&](unsigned word) {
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
