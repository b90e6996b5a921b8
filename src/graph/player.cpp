#include "graph/player.hpp"

#include <algorithm>
#include <utility>

#include "ingot/error.hpp"

namespace ingot::detail {
namespace {

/// The allocator hands a loop the same few blocks in turn.
constexpr std::size_t kMostTakes = 8;

}  // namespace

void Player::add(std::string name, decltype(Command::enqueue) enqueue,
                 std::span<const Place> places) {
  places_.insert(places_.end(), places.begin(), places.end());
  entries_.push_back({std::move(name), std::move(enqueue), places.size()});
}

std::shared_ptr<Player> Player::plain_copy() const {
  auto copy = std::make_shared<Player>(nullptr);
  copy->entries_ = entries_;
  copy->places_ = places_;
  return copy;
}

void Player::enqueue_each(backend::Queue& queue, Addresses bases,
                          const std::shared_ptr<profiler::Track>& track) {
  std::span<const Place> rest = places_;
  for (const Entry& entry : entries_) {
    addresses_.clear();
    for (const auto& [base, offset] : rest.first(entry.place_count))
      addresses_.push_back(bases[base] + offset);
    rest = rest.subspan(entry.place_count);
    profiler::time(track, queue, entry.name, [&] { entry.enqueue(queue, addresses_); });
  }
}

void Player::play(backend::Queue& queue, Addresses bases,
                  const std::shared_ptr<profiler::Track>& track) {
  if (!records()) return enqueue_each(queue, bases, track);
  const auto take = std::ranges::find_if(
      takes_, [&](const Take& earlier) { return std::ranges::equal(earlier.bases, bases); });
  // Recording costs several plays. Playing first also lets a vendor's library load its kernels.
  if (take == takes_.end()) {
    takes_.push_front({{bases.begin(), bases.end()}, nullptr});
    if (takes_.size() > kMostTakes) takes_.pop_back();
    return enqueue_each(queue, bases, track);
  }
  takes_.splice(takes_.begin(), takes_, take);
  if (!take->recording) {
    try {
      take->recording =
          recorder_->record(queue, [&](backend::Queue& into) { enqueue_each(into, bases, {}); });
    } catch (const Error&) {
      // Another thread of the host spoils a recording if it waits for the whole device meanwhile.
      return enqueue_each(queue, bases, track);
    }
  }
  profiler::time(track, queue, "a compiled function", [&] { take->recording->replay(queue); });
}

}  // namespace ingot::detail
