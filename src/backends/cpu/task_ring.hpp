#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "support/arithmetic.hpp"

namespace ingot::backend::cpu {

/// Tasks that run one at a time, in the order they were pushed. They are stored in place in a fixed
/// ring, so pushing allocates nothing.
///
/// A worker thread normally runs them, but a thread that waits runs them itself when it can. That
/// saves two wake-ups on a short launch, and keeps the waiter from idling on a core.
class TaskRing {
 public:
  /// Counts the bytes ever pushed, and so names a point in the sequence of tasks.
  using Position = std::uint64_t;

  static constexpr std::size_t kMaxPayloadBytes = 16 * 1024;

  /// Arranges for `task(copy_of_payload)` to be called. One thread at a time may push; it waits if
  /// the ring is full.
  template <class Task>
  void push(Task task, std::span<const std::byte> payload = {}) {
    constexpr std::size_t kPayloadOffset = detail::round_up(sizeof(Record<Task>), kCacheLine);
    const std::size_t bytes = kPayloadOffset + detail::round_up(payload.size(), kCacheLine);
    std::byte* place = reserve(bytes);
    const auto run = [](Header& header) {
      auto& record = static_cast<Record<Task>&>(header);
      const Task taken = std::move(record.task);
      record.~Record();
      taken(reinterpret_cast<const std::byte*>(&header) + kPayloadOffset);
    };
    new (place) Record<Task>{{run, bytes}, std::move(task)};
    if (!payload.empty()) std::memcpy(place + kPayloadOffset, payload.data(), payload.size());
    publish(bytes);
  }

  [[nodiscard]] Position end() const { return pushed_.load(); }
  [[nodiscard]] bool has_reached(Position position) const { return finished_.load() >= position; }
  void wait_until(Position position);
  /// Whether the position is reached within that time. The caller runs no task, since one may be
  /// long.
  bool watch(Position position, std::chrono::milliseconds timeout);

  /// Throws, once, the first exception that left a task.
  void rethrow_failure();

  /// The worker thread's whole job. It returns after `stop`, once no task remains.
  void serve();
  void stop();

 private:
  static constexpr std::size_t kCacheLine = 64;
  static constexpr std::size_t kCapacity = 256 * 1024;
  static constexpr Position kNever = std::numeric_limits<Position>::max();

  struct Header {
    void (*run)(Header&);
    std::size_t bytes;
  };

  template <class Task>
  struct Record : Header {
    Task task;
  };

  std::byte* reserve(std::size_t bytes);
  void publish(std::size_t bytes);

  [[nodiscard]] bool has_unclaimed_tasks() const;
  /// Runs the tasks before `position`, unless another thread is running tasks.
  bool try_run_until(Position position);
  void run_task(Header& header);
  /// Announces a sleeper, unless the position is reached. The caller holds the lock.
  bool may_stop_sleeping(Position position);
  void sleep_until(Position position);
  void wait_for_room(Position position);
  void wake_worker();

  /// A record never wraps: the last one runs on into the spare room after the ring.
  struct alignas(kCacheLine) Records : std::array<std::byte, kCapacity + 2 * kMaxPayloadBytes> {};
  /// On the heap, where a host's leak checker sees what waiting tasks own.
  std::unique_ptr<Records> storage_ = std::make_unique_for_overwrite<Records>();

  // Sleepers announce themselves and then check for progress, while those who make progress do the
  // reverse. That needs these atomics to be sequentially consistent.
  alignas(kCacheLine) std::atomic<Position> pushed_ = 0;
  alignas(kCacheLine) Position free_until_ = kCapacity;  ///< The pusher's view of `finished_`.
  std::atomic<bool> worker_asleep_ = false;
  alignas(kCacheLine) std::atomic<Position> finished_ = 0;
  std::atomic<bool> claimed_ = false;
  std::atomic<Position> earliest_awaited_ = kNever;

  alignas(kCacheLine) std::mutex mutex_;
  std::condition_variable work_arrived_;
  std::condition_variable progressed_;
  std::exception_ptr failure_;
  bool stopping_ = false;
};

}  // namespace ingot::backend::cpu
