// The accesses that a later one could race with, for each granule of memory that is written.
//
// Of stores, the last is enough, since any two that are not ordered have been reported. Loads may
// be unordered among themselves, and so may atomics. Of each such class, two witnesses are kept:
// the last, and the one that is least ordered with it. Threads nest in SIMD-groups and those in
// threadgroups, so whatever races with any access of the class races with one of the two.
#pragma once

#include <array>
#include <cstring>

#include "sanitizer/incidents.hpp"

namespace ingot::sanitizer {

enum class Witnesses : std::uint8_t { loads, atomic_loads, atomic_writes };
inline constexpr std::size_t kWitnessClasses = 3;

/// Arrays with a stamp for each granule of a stretch of memory. A class that the kernel lacks has
/// none.
struct History {
  struct Pair {
    Stamp* last = nullptr;  ///< Its first flag says whether there is another.
    Stamp* other = nullptr;
  };

  std::uint64_t start = 0;  ///< The address of the first granule.
  unsigned shift = 0;       ///< The logarithm of a granule's size.
  Stamp* stores = nullptr;
  std::array<Pair, kWitnessClasses> pairs = {};

  /// Points the arrays that `usage` needs at what `take(is_common)` returns. The others are touched
  /// only by sharing and by atomics.
  void lay_out(const protocol::Usage& usage, const auto& take) {
    stores = take(true);
    const std::array needed = {
        usage.has(AccessKind::load), usage.has(AccessKind::atomic_load),
        usage.has(AccessKind::atomic_store) || usage.has(AccessKind::atomic_update)};
    for (std::size_t index = 0; index < kWitnessClasses; ++index) {
      if (needed[index]) pairs[index] = {take(index == 0), take(false)};
    }
  }

  [[nodiscard]] const Pair& operator[](Witnesses kind) const {
    return pairs[static_cast<std::size_t>(kind)];
  }
  [[nodiscard]] std::size_t granule_of(std::uint64_t address) const {
    return (address - start) >> shift;
  }
};

/// One thread's access.
struct Touch {
  Stamp stamp;
  std::uint64_t address;
  std::uint32_t size;
};

/// Checks accesses to one variable against a history, and adds them to it.
template <Memory kMemory>
class RaceDetector {
 public:
  /// `zero` is the address of the variable's offset 0.
  RaceDetector(const Ordering& ordering, Incidents& incidents, std::int32_t variable,
               std::uint64_t zero)
      : ordering_(ordering), incidents_(incidents), variable_(variable), zero_(zero) {}

  void check_load(const History& history, const Touch& load) const {
    for_each_granule(history, load, [&](std::size_t granule) {
      check(history, granule, history.stores[granule], /*was_read=*/false, load);
      check(history, granule, Witnesses::atomic_writes, load);
    });
  }

  void record(const History& history, Witnesses kind, const Touch& touch) const {
    const History::Pair& pair = history[kind];
    if (pair.last == nullptr) return;
    for_each_granule(history, touch, [&](std::size_t granule) {
      Stamp& last = pair.last[granule];
      if ((last & kHasOther) == 0 && ordering_.is_settled(last, touch.stamp, kMemory)) {
        last = touch.stamp;
      } else {
        keep_least_ordered(last, pair.other[granule], kind, touch.stamp);
      }
    });
  }

  /// `changes` says whether the memory holds something else than what is being stored.
  void store(const History& history, const Touch& store, const auto& changes) const {
    for_each_granule(history, store, [&](std::size_t granule) {
      Stamp& last = history.stores[granule];
      const bool is_first = kMemory == Memory::device ? last == 0 : !ordering_.is_own(last);
      // No other threadgroup asks what became of threadgroup memory.
      const bool is_forgotten =
          kMemory == Memory::threadgroup && ordering_.is_behind_barrier(last, kMemory);
      last = is_first || is_forgotten ? store.stamp : overwrite(history, granule, store, changes());
      check(history, granule, Witnesses::loads, store);
      check(history, granule, Witnesses::atomic_loads, store);
      check(history, granule, Witnesses::atomic_writes, store);
    });
  }

  void atomic(const History& history, const Touch& touch, bool writes) const {
    for_each_granule(history, touch, [&](std::size_t granule) {
      check(history, granule, history.stores[granule], /*was_read=*/false, touch);
      if (writes) check(history, granule, Witnesses::loads, touch);
    });
    record(history, writes ? Witnesses::atomic_writes : Witnesses::atomic_loads, touch);
  }

 private:
  static constexpr Stamp kHasOther = kFirstFlag;
  // Storing what is there already is harmless only if that was the one value all along. These say
  // that it was not, for the threads of the same threadgroup and for those of any other.
  static constexpr Stamp kVariedLately = kFirstFlag;
  static constexpr Stamp kVariedEver = kSecondFlag;

  static void for_each_granule(const History& history, const Touch& touch, const auto& visit) {
    const std::size_t last = history.granule_of(touch.address + touch.size - 1);
    std::size_t granule = history.granule_of(touch.address);
    visit(granule);
    while (granule != last) visit(++granule);
  }

  void check(const History& history, std::size_t granule, Witnesses kind,
             const Touch& touch) const {
    const History::Pair& pair = history[kind];
    if (pair.last == nullptr) return;
    const bool was_read = kind != Witnesses::atomic_writes;
    check(history, granule, pair.last[granule], was_read, touch);
    if ((pair.last[granule] & kHasOther) != 0) {
      check(history, granule, pair.other[granule], was_read, touch);
    }
  }

  void check(const History& history, std::size_t granule, Stamp earlier, bool was_read,
             const Touch& touch) const {
    if (!ordering_.is_settled(earlier, touch.stamp, kMemory)) [[unlikely]] {
      judge(history, granule, earlier, was_read, touch, FindingKind::data_race);
    }
  }

  [[gnu::noinline]] void judge(const History& history, std::size_t granule, Stamp earlier,
                               bool was_read, Touch touch, FindingKind if_unordered) const {
    const Relation relation = ordering_.relation(earlier, was_read, touch.stamp, kMemory);
    if (relation == Relation::ordered) return;
    const std::uint64_t shared =
        std::max(history.start + (granule << history.shift), touch.address);
    incidents_.add(
        {.kind = relation == Relation::unflagged ? FindingKind::missing_memory_flag : if_unordered,
         .variable = variable_,
         .access = touch.stamp,
         .offset = static_cast<std::int64_t>(touch.address - zero_),
         .other = earlier,
         .shared_offset = static_cast<std::int64_t>(shared - zero_)});
  }

  /// Returns the new stamp of a granule that has been stored to before.
  [[nodiscard]] Stamp overwrite(const History& history, std::size_t granule, const Touch& store,
                                bool changes) const {
    const Stamp last = history.stores[granule];
    const bool is_own = ordering_.is_own(last);
    if (!ordering_.is_settled(last, store.stamp, kMemory)) {
      const bool varies = changes || (last & (is_own ? kVariedLately : kVariedEver)) != 0;
      judge(history, granule, last, /*was_read=*/false, store,
            varies ? FindingKind::data_race : FindingKind::same_value_stores);
    }
    const Stamp varied = changes ? kVariedLately | kVariedEver : last;
    const bool is_recent = is_own && ordering_.is_recent(last);
    return store.stamp | (varied & (is_recent ? kVariedLately | kVariedEver : kVariedEver));
  }

  void keep_least_ordered(Stamp& last, Stamp& other, Witnesses kind, Stamp stamp) const {
    const bool was_read = kind != Witnesses::atomic_writes;
    const Relation of_last = ordering_.relation(last, was_read, stamp, kMemory);
    const Relation of_other = (last & kHasOther) == 0
                                  ? Relation::ordered
                                  : ordering_.relation(other, was_read, stamp, kMemory);
    if (of_last > of_other) other = last;
    last = std::max(of_last, of_other) == Relation::ordered ? stamp : stamp | kHasOther;
  }

  const Ordering& ordering_;
  Incidents& incidents_;
  std::int32_t variable_;
  std::uint64_t zero_;
};

}  // namespace ingot::sanitizer
