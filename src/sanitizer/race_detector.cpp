#include "sanitizer/race_detector.hpp"

#include "sanitizer/wide_vectors.hpp"

namespace ingot::sanitizer {
namespace {

constexpr Stamp kHasOther = kFirstFlag;
// Storing what is there already is harmless only if that was the one value all along. These say
// that it was not, for the threads of the same threadgroup and for those of any other.
constexpr Stamp kVariedLately = kFirstFlag;
constexpr Stamp kVariedEver = kSecondFlag;

[[gnu::always_inline]] inline void for_each_granule(const History& history, const Touch& touch,
                                                    const auto& visit) {
  const std::size_t last = history.granule_of(touch.address + touch.size - 1);
  for (std::size_t granule = history.granule_of(touch.address); granule <= last; ++granule) {
    visit(granule);
  }
}

[[gnu::always_inline]] inline void mark(const Granules& granules, Stamp* stamps) {
  granules.fold(stamps, [](Stamp& stamp, Stamp access) { return stamp = access; });
}

/// Of several threads that load one place, two stand for all.
Span witnesses_of(Span loads) {
  if (loads.stride == 0) loads.count = std::min(loads.count, 2U);
  return loads;
}

}  // namespace

/// Whether the stamps can be forgotten. Device memory has to be untouched for that, since other
/// threadgroups will ask.
template <Memory kMemory>
[[gnu::always_inline]] inline bool RaceDetector<kMemory>::are_past(const Granules& granules,
                                                                   Stamp* stamps) const {
  if (kMemory == Memory::device) {
    return granules.fold(stamps, [](Stamp stamp, Stamp /*access*/) { return stamp; }) == 0;
  }
  const Stamp last_past = ordering_.last_barrier(memory()) - 1;
  return !is_negative(
      granules.fold(stamps, [=](Stamp stamp, Stamp /*access*/) { return last_past - stamp; }));
}

/// Whether that is so, or each is the accessing thread's own and has no flag.
template <Memory kMemory>
[[gnu::always_inline]] inline bool RaceDetector<kMemory>::are_settled(const Granules& granules,
                                                                      Stamp* stamps) const {
  const Stamp identity = ordering_.identity_mask() | kHasOther;
  return are_past(granules, stamps) || granules.fold(stamps, [=](Stamp stamp, Stamp access) {
    return (stamp ^ access) & identity;
  }) == 0;
}

template <Memory kMemory>
void RaceDetector<kMemory>::check_loads(const History& history, const Span& loads) const {
  const auto at_once = [&] {
    const auto granules = history.granules_of(loads);
    return granules && are_settled(*granules, history.stores);
  };
  if (with_wide_vectors(at_once)) return;
  witnesses_of(loads).for_each([&](const Touch& load) {
    for_each_granule(history, load, [&](std::size_t granule) {
      check(history, granule, history.stores[granule], /*was_read=*/false, load);
      check(history, granule, Witnesses::atomic_writes, load);
    });
  });
}

template <Memory kMemory>
void RaceDetector<kMemory>::record_loads(const History& history, const Span& loads) const {
  Stamp* last = history[Witnesses::loads].last;
  if (last == nullptr) return;
  const auto at_once = [&] {
    const auto granules = history.granules_of(loads);
    if (!granules || !are_settled(*granules, last)) return false;
    mark(*granules, last);
    return true;
  };
  if (with_wide_vectors(at_once)) return;
  witnesses_of(loads).for_each([&](const Touch& load) { record(history, Witnesses::loads, load); });
}

template <Memory kMemory>
void RaceDetector<kMemory>::store(const History& history, const Span& stores) const {
  Stamp* loads = history[Witnesses::loads].last;
  const auto at_once = [&] {
    const auto granules = history.granules_of(stores);
    if (!granules || !are_past(*granules, history.stores)) return false;
    if (loads != nullptr && !are_settled(*granules, loads)) return false;
    mark(*granules, history.stores);
    return true;
  };
  if (with_wide_vectors(at_once)) return stores.store();
  stores.for_each([&](const Touch& one) { store(history, one); });
}

template <Memory kMemory>
void RaceDetector<kMemory>::store(const History& history, const Touch& store) const {
  for_each_granule(history, store, [&](std::size_t granule) {
    Stamp& last = history.stores[granule];
    const bool is_past =
        kMemory == Memory::device ? last == 0 : last < ordering_.last_barrier(memory());
    last = is_past ? store.stamp : overwrite(history, granule, store);
    check(history, granule, Witnesses::loads, store);
    check(history, granule, Witnesses::atomic_loads, store);
    check(history, granule, Witnesses::atomic_writes, store);
  });
  std::memcpy(store.memory(), store.value, store.size);
}

template <Memory kMemory>
[[gnu::flatten]] void RaceDetector<kMemory>::atomic(const History& history, const Touch& touch,
                                                    bool writes) const {
  for_each_granule(history, touch, [&](std::size_t granule) {
    check(history, granule, history.stores[granule], /*was_read=*/false, touch);
    if (writes) check(history, granule, Witnesses::loads, touch);
  });
  record(history, writes ? Witnesses::atomic_writes : Witnesses::atomic_loads, touch);
}

template <Memory kMemory>
void RaceDetector<kMemory>::check_order(const History& history, std::size_t granule, Stamp write,
                                        const Touch& touch) const {
  check(history, granule, write, /*was_read=*/false, touch);
}

template <Memory kMemory>
[[gnu::always_inline]] inline void RaceDetector<kMemory>::record(const History& history,
                                                                 Witnesses kind,
                                                                 const Touch& touch) const {
  const History::Pair& pair = history[kind];
  if (pair.last == nullptr) return;
  const auto relation_to = [&](Stamp earlier) {
    return ordering_.relation(earlier, kind != Witnesses::atomic_writes, touch.stamp, memory());
  };
  for_each_granule(history, touch, [&](std::size_t granule) {
    Stamp& last = pair.last[granule];
    if ((last & kHasOther) != 0 && ordering_.stand_for(last, pair.other[granule], touch.stamp))
      return;
    const Relation of_last = relation_to(last);
    const Relation of_other =
        (last & kHasOther) == 0 ? Relation::ordered : relation_to(pair.other[granule]);
    if (of_last > of_other) pair.other[granule] = last;
    last = std::max(of_last, of_other) == Relation::ordered ? touch.stamp : touch.stamp | kHasOther;
  });
}

template <Memory kMemory>
[[gnu::always_inline]] inline void RaceDetector<kMemory>::check(const History& history,
                                                                std::size_t granule, Witnesses kind,
                                                                const Touch& touch) const {
  const History::Pair& pair = history[kind];
  if (pair.last == nullptr) return;
  const bool was_read = kind != Witnesses::atomic_writes;
  check(history, granule, pair.last[granule], was_read, touch);
  if ((pair.last[granule] & kHasOther) != 0) {
    check(history, granule, pair.other[granule], was_read, touch);
  }
}

template <Memory kMemory>
[[gnu::always_inline]] inline void RaceDetector<kMemory>::check(const History& history,
                                                                std::size_t granule, Stamp earlier,
                                                                bool was_read,
                                                                const Touch& touch) const {
  if (!ordering_.is_settled(earlier, touch.stamp, memory())) [[unlikely]] {
    judge(history, granule, earlier, was_read, touch, FindingKind::data_race);
  }
}

template <Memory kMemory>
[[gnu::noinline]] void RaceDetector<kMemory>::judge(const History& history, std::size_t granule,
                                                    Stamp earlier, bool was_read,
                                                    const Touch& touch,
                                                    FindingKind if_unordered) const {
  const Relation relation = ordering_.relation(earlier, was_read, touch.stamp, memory());
  if (relation == Relation::ordered) return;
  const std::uint64_t shared = std::max(history.start + (granule << history.shift), touch.address);
  incidents_.add(
      {.kind = relation == Relation::unflagged ? FindingKind::missing_memory_flag : if_unordered,
       .variable = variable_,
       .access = touch.stamp,
       .offset = static_cast<std::int64_t>(touch.address - zero_),
       .other = earlier,
       .shared_offset = static_cast<std::int64_t>(shared - zero_)});
}

/// Returns the new stamp of a granule that has been stored to before.
template <Memory kMemory>
Stamp RaceDetector<kMemory>::overwrite(const History& history, std::size_t granule,
                                       const Touch& store) const {
  const Stamp last = history.stores[granule];
  const bool is_own = ordering_.is_own(last);
  const bool changes = std::memcmp(store.memory(), store.value, store.size) != 0;
  if (!ordering_.is_settled(last, store.stamp, memory())) {
    const bool varies = changes || (last & (is_own ? kVariedLately : kVariedEver)) != 0;
    judge(history, granule, last, /*was_read=*/false, store,
          varies ? FindingKind::data_race : FindingKind::same_value_stores);
  }
  const Stamp varied = changes ? kVariedLately | kVariedEver : last;
  const bool is_recent = is_own && ordering_.is_recent(last);
  return store.stamp | (varied & (is_recent ? kVariedLately | kVariedEver : kVariedEver));
}

template class RaceDetector<Memory::device>;
template class RaceDetector<Memory::threadgroup>;

}  // namespace ingot::sanitizer
