#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace ingot::detail {

class Timeline;

/// Counts the work submitted to a timeline, from 1.
using Step = std::uint64_t;

/// The latest use of one resource, such as a block of memory, on each timeline that has used it.
/// It tells new work what to wait for, and the resource's owner when it can be freed. It takes no
/// lock, since only its own timeline writes an entry.
class Uses {
 public:
  struct Entry {
    std::atomic<Timeline*> timeline = nullptr;
    std::atomic<Step> last_use = 0;
    std::atomic<Step> last_write = 0;
  };

  Uses() = default;
  Uses(const Uses&) = delete;
  Uses& operator=(const Uses&) = delete;
  ~Uses() { delete more_.load(); }

  /// The caller holds the timeline's lock.
  Entry& entry_for(Timeline& timeline) {
    return entries_[0].timeline.load() == &timeline ? entries_[0] : find_or_claim(timeline);
  }

  /// Whether `predicate(timeline, entry)` holds for every entry.
  template <class Predicate>
  [[nodiscard]] bool all_of(const Predicate& predicate) const {
    for (const Uses* part = this; part != nullptr; part = part->more_.load()) {
      for (const Entry& entry : part->entries_) {
        Timeline* timeline = entry.timeline.load();
        if (timeline == nullptr) return true;
        if (!predicate(*timeline, entry)) return false;
      }
    }
    return true;
  }

  template <class Visitor>
  void for_each(const Visitor& visitor) const {
    static_cast<void>(all_of([&](Timeline& timeline, const Entry& entry) {
      visitor(timeline, entry);
      return true;
    }));
  }

  /// Whether every use is known to have finished, leaving out those on `except`. It never waits.
  [[nodiscard]] bool finished(const Timeline* except = nullptr) const;
  /// Whether work on `follower` can be made to wait for every use.
  [[nodiscard]] bool can_be_followed(const Timeline& follower) const;
  void wait_until_finished() const;

 private:
  /// Out of line, so that every launch has the rest of `entry_for` inline.
  [[gnu::noinline]] Entry& find_or_claim(Timeline& timeline);

  std::array<Entry, 4> entries_;
  std::atomic<Uses*> more_ = nullptr;
};

}  // namespace ingot::detail
