#include "runtime/timeline.hpp"

#include <algorithm>
#include <utility>

#include "ingot/error.hpp"
#include "support/interrupt.hpp"

namespace ingot::detail {

void await(const backend::Marker& marker) {
  if (!is_interruptible()) return marker.wait();
  try {
    wait_interruptibly([&](auto timeout) { return marker.wait_for(timeout); });
  } catch (const Error& error) {
    const auto kernel = error.kind() == ErrorKind::interrupted ? marker.interrupt() : std::nullopt;
    if (!kernel) throw;
    throw Error(ErrorKind::interrupted,
                "the wait was interrupted, and kernel '" + *kernel + "' was ended");
  }
}

void Timeline::open(std::unique_ptr<backend::Queue> queue) {
  const std::lock_guard lock(mutex_);
  queue_ = std::move(queue);
  is_exposed_.store(false);
}

void Timeline::close() noexcept {
  try {
    if (!has_finished(submitted_.load())) synchronize();
  } catch (const std::exception&) {
    // No handle remains through which to report the failure.
    note_finished(submitted_.load());
  }
  const std::lock_guard lock(mutex_);
  checkpoint_ = {};
  followed_.clear();
  queue_.reset();
}

void Timeline::submit_captured(std::span<const Use> uses,
                               const std::function<void(backend::Queue&)>& enqueue) {
  std::unique_lock lock(mutex_);
  for (const Use& use : uses) order_after_conflicts(use, lock);
  enqueue(*queue_);
}

void Timeline::refuse_inherited() {
  throw Error(ErrorKind::device_failure,
              "this stream was made before the process forked; make a new one in the child");
}

bool Timeline::had_finished_at_fork(Step step) const {
  return has_finished(step) || queue_->is_known_idle();
}

bool Timeline::can_be_followed(Step step) {
  if (is_inherited()) return had_finished_at_fork(step);
  if (!is_exposed()) return true;
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return has_finished(step) || (lock.owns_lock() && !queue_->is_captured());
}

void Timeline::synchronize() {
  check_is_not_inherited();
  const Step step = submitted_.load();
  queue_->synchronize();
  note_finished(step);
}

void Timeline::synchronize_interruptibly() {
  check_is_not_inherited();
  if (is_interruptible()) {
    if (const auto marker = marker_after(submitted_.load())) await(*marker);
  }
  synchronize();
}

void Timeline::note(const Use& use) {
  if (is_inherited()) return;
  const std::lock_guard lock(mutex_);
  record({&use, 1});
}

bool Timeline::enqueues_on(std::uintptr_t native_handle) {
  if (is_inherited() || !is_exposed()) return false;
  const std::lock_guard lock(mutex_);
  return queue_ && queue_->native_handle() == native_handle;
}

void Timeline::claim(Uses& resource) {
  check_is_not_inherited();
  const std::lock_guard lock(mutex_);
  resource.entry_for(*this);
}

bool Timeline::poll(Step step) {
  if (has_finished(step)) return true;
  if (is_inherited()) return had_finished_at_fork(step);
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock.owns_lock() || has_finished(step)) return has_finished(step);
  try {
    // Renewing a checkpoint that is still ahead would let a busy timeline outrun every poll.
    if (!has_finished(checkpoint_.step)) {
      if (!checkpoint_.marker->reached()) return false;
      note_finished(checkpoint_.step);
      if (has_finished(step)) return true;
    }
    renew_checkpoint();
    if (!checkpoint_.marker->reached()) return false;
    note_finished(checkpoint_.step);
    return true;
  } catch (const Error& error) {
    return error.kind() == ErrorKind::device_failure;
  }
}

void Timeline::wait(Step step) {
  if (is_inherited()) return;
  try {
    const Checkpoint point = checkpoint(step);
    if (point.marker) point.marker->wait();
    note_finished(point.step);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::device_failure) throw;
  }
}

void Timeline::order_after_conflicts(const Use& use, std::unique_lock<std::mutex>& lock) {
  // Claiming the entry may allocate, which must not fail once the work is enqueued.
  const Uses::Entry& own = use.resource->entry_for(*this);
  use.resource->for_each([&](Timeline& other, const Uses::Entry& entry) {
    if (&entry == &own) return;
    const Step step = (use.effect == Effect::write ? entry.last_use : entry.last_write).load();
    if (other.has_finished(step)) return;
    if (!other.is_inherited()) return follow(other, step, lock);
    // Only the parent carries out what was left, which matters if that is a write.
    other.checkpoint(entry.last_write.load());
  });
}

void Timeline::follow(Timeline& other, Step step, std::unique_lock<std::mutex>& lock) {
  Step& followed = followed_[&other];
  if (followed >= step) return;
  // Two timelines may follow each other at once, so neither holds both locks.
  lock.unlock();
  try {
    Checkpoint point = other.checkpoint(step);
    lock.lock();
    if (point.marker) queue_->wait(std::move(point.marker));
    followed = std::max(followed, point.step);
  } catch (const Error& error) {
    // Memory that a failed device once touched stays usable on its own device.
    if (error.kind() != ErrorKind::device_failure) throw;
    if (!lock.owns_lock()) lock.lock();
  }
}

void Timeline::record(std::span<const Use> uses) {
  const Step step = submitted_.load(std::memory_order_relaxed) + 1;
  submitted_.store(step, std::memory_order_release);
  for (const Use& use : uses) {
    Uses::Entry& entry = use.resource->entry_for(*this);
    entry.last_use.store(step, std::memory_order_release);
    if (use.effect == Effect::write) entry.last_write.store(step, std::memory_order_release);
  }
}

Timeline::Checkpoint Timeline::checkpoint(Step step) {
  if (is_inherited()) {
    if (had_finished_at_fork(step)) return {nullptr, step};
    throw Error(ErrorKind::device_failure,
                "work on this array was unfinished when the process forked; synchronize its "
                "stream before the fork");
  }
  const std::lock_guard lock(mutex_);
  if (has_finished(step)) return {nullptr, step};
  if (checkpoint_.step < step) renew_checkpoint();
  return checkpoint_;
}

void Timeline::renew_checkpoint() {
  checkpoint_ = {queue_->signal(backend::Timing::untimed), submitted_.load()};
}

void Timeline::note_finished(Step step) {
  Step known = finished_.load();
  while (known < step && !finished_.compare_exchange_weak(known, step)) {
  }
}

}  // namespace ingot::detail
