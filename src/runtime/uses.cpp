#include "runtime/uses.hpp"

#include <memory>

#include "runtime/timeline.hpp"

namespace ingot::detail {

Uses::Entry& Uses::find_or_claim(Timeline& timeline) {
  for (Entry& entry : entries_) {
    Timeline* owner = entry.timeline.load();
    if (owner == &timeline) return entry;
    if (owner == nullptr && entry.timeline.compare_exchange_strong(owner, &timeline)) return entry;
  }
  Uses* more = more_.load();
  if (more == nullptr) {
    auto fresh = std::make_unique<Uses>();
    if (more_.compare_exchange_strong(more, fresh.get())) more = fresh.release();
  }
  return more->find_or_claim(timeline);
}

bool Uses::finished(const Timeline* except) const {
  return all_of([&](Timeline& timeline, const Entry& entry) {
    return &timeline == except || timeline.poll(entry.last_use.load());
  });
}

bool Uses::can_be_followed(const Timeline& follower) const {
  return all_of([&](Timeline& timeline, const Entry& entry) {
    return &timeline == &follower || timeline.can_be_followed(entry.last_use.load());
  });
}

void Uses::wait_until_finished() const {
  for_each([](Timeline& timeline, const Entry& entry) { timeline.wait(entry.last_use.load()); });
}

}  // namespace ingot::detail
