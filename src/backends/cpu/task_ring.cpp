#include "backends/cpu/task_ring.hpp"

#include <algorithm>
#include <chrono>

#include "support/interrupt.hpp"
#include "support/spinning.hpp"

namespace ingot::backend::cpu {

using detail::spin_until;

std::byte* TaskRing::reserve(std::size_t bytes) {
  const Position start = pushed_.load(std::memory_order_relaxed);
  if (start + bytes > free_until_) {
    // Waiting for half the ring makes a full one stall its pusher seldom, not at every push.
    if (!has_reached(start + bytes - kCapacity)) wait_for_room(start - kCapacity / 2);
    free_until_ = finished_.load() + kCapacity;
  }
  return storage_->data() + start % kCapacity;
}

void TaskRing::publish(std::size_t bytes) {
  pushed_.fetch_add(bytes);
  wake_worker();
}

void TaskRing::wake_worker() {
  if (!worker_asleep_.load() || !worker_asleep_.exchange(false)) return;
  // Taking the lock makes sure that the worker has begun to wait.
  mutex_.lock();
  mutex_.unlock();
  work_arrived_.notify_one();
}

bool TaskRing::has_unclaimed_tasks() const { return !has_reached(end()) && !claimed_.load(); }

void TaskRing::run_task(Header& header) {
  try {
    header.run(header);
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }
}

bool TaskRing::try_run_until(Position position) {
  if (claimed_.load() || claimed_.exchange(true)) return false;
  for (Position next = finished_.load(); next < position;) {
    auto& header = *std::launder(reinterpret_cast<Header*>(storage_->data() + next % kCapacity));
    next += header.bytes;
    run_task(header);
    finished_.store(next);
    if (next >= earliest_awaited_.load()) {
      const std::lock_guard lock(mutex_);
      earliest_awaited_.store(kNever);
      progressed_.notify_all();
    }
  }
  claimed_.store(false);
  if (has_unclaimed_tasks()) wake_worker();
  return true;
}

bool TaskRing::may_stop_sleeping(Position position) {
  earliest_awaited_.store(std::min(earliest_awaited_.load(), position));
  return has_reached(position);
}

void TaskRing::sleep_until(Position position) {
  std::unique_lock lock(mutex_);
  progressed_.wait(lock, [&] { return may_stop_sleeping(position); });
}

bool TaskRing::watch(Position position, std::chrono::milliseconds timeout) {
  if (spin_until([&] { return has_reached(position); })) return true;
  std::unique_lock lock(mutex_);
  return progressed_.wait_for(lock, timeout, [&] { return may_stop_sleeping(position); });
}

void TaskRing::wait_for_room(Position position) {
  if (!detail::is_interruptible()) return wait_until(position);
  detail::wait_interruptibly([&](auto timeout) { return watch(position, timeout); });
}

void TaskRing::wait_until(Position position) {
  while (!has_reached(position) && !try_run_until(position)) {
    if (!spin_until([&] { return has_reached(position) || !claimed_.load(); })) {
      sleep_until(position);
    }
  }
}

void TaskRing::rethrow_failure() {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void TaskRing::serve() {
  while (true) {
    while (spin_until([&] { return has_unclaimed_tasks(); })) try_run_until(end());
    std::unique_lock lock(mutex_);
    if (stopping_ && !has_unclaimed_tasks()) return;
    // Any wake-up leads back to spinning, even if a waiter has taken the task: more may follow.
    worker_asleep_.store(true);
    work_arrived_.wait(
        lock, [&] { return !worker_asleep_.load() || stopping_ || has_unclaimed_tasks(); });
    worker_asleep_.store(false);
  }
}

void TaskRing::stop() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  work_arrived_.notify_one();
}

}  // namespace ingot::backend::cpu
