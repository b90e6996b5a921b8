#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "backends/backend.hpp"
#include "runtime/uses.hpp"
#include "support/fork.hpp"

namespace ingot::detail {

enum class Effect : std::uint8_t { read, write };

struct Use {
  Uses* resource;
  Effect effect;
};

/// Waits, unless the host interrupts.
void await(const backend::Marker& marker);

/// A back-end queue whose work is numbered, which is what orders effects across streams.
///
/// Submitting only writes the step's number into each resource. A marker is signalled later, and
/// only if another timeline or the allocator has to know that the step has finished.
///
/// Resources point at timelines, so a timeline is never destroyed: when its stream ends it is
/// closed, and a later stream reopens it and counts on.
class Timeline {
 public:
  void open(std::unique_ptr<backend::Queue> queue);
  /// Waits for all work, and destroys the queue.
  void close() noexcept;

  /// Calls `enqueue(queue)`, after making the queue wait for conflicting uses on other timelines.
  /// `enqueue` runs under this timeline's lock, so it must not allocate or release storage.
  template <class Enqueue>
  void submit(std::span<const Use> uses, const Enqueue& enqueue) {
    check_is_not_inherited();
    std::unique_lock lock(mutex_);
    for (const Use& use : uses) order_after_conflicts(use, lock);
    enqueue(*queue_);
    record(uses);
  }

  /// Calls `instruct(queue)` for what is no work, and so no step.
  template <class Instruct>
  void instruct(const Instruct& instruct) {
    check_is_not_inherited();
    const std::lock_guard lock(mutex_);
    instruct(*queue_);
  }

  /// As `submit`, while the host captures the queue. Such work does not run now, so it is no step.
  void submit_captured(std::span<const Use> uses,
                       const std::function<void(backend::Queue&)>& enqueue);
  /// Only a host that has the queue's handle can capture it, so other queues are never asked.
  void expose() noexcept { is_exposed_.store(true, std::memory_order_relaxed); }
  [[nodiscard]] bool is_exposed() const { return is_exposed_.load(std::memory_order_relaxed); }
  /// The caller keeps the timeline open.
  [[nodiscard]] bool is_captured() const { return is_exposed() && queue_->is_captured(); }

  /// Whether it was opened before this process was forked. Its queue then runs nothing, and its
  /// lock may be taken for good.
  [[nodiscard]] bool is_inherited() const { return generation_ != fork_generation(); }
  void check_is_not_inherited() const {
    if (is_inherited()) refuse_inherited();
  }
  /// Whether another timeline can be made to wait for `step`.
  bool can_be_followed(Step step);
  /// Unlike `poll`, this asks nothing of the device.
  [[nodiscard]] bool has_finished(Step step) const { return finished_.load() >= step; }

  /// Counts a use by work that reached the queue some other way. It allocates only if this
  /// timeline has neither used nor claimed the resource.
  void note(const Use& use);
  void claim(Uses& resource);

  /// Whether it is open, on the queue with that handle.
  bool enqueues_on(std::uintptr_t native_handle);

  /// Null if `step` is known to have finished.
  std::shared_ptr<backend::Marker> marker_after(Step step) { return checkpoint(step).marker; }

  /// The caller of these keeps the timeline open.
  void rethrow_failure() { queue_->rethrow_failure(); }
  void synchronize();
  void synchronize_interruptibly();
  [[nodiscard]] std::uintptr_t native_handle() const noexcept { return queue_->native_handle(); }

  // A device that has failed runs nothing more, so these two count its steps as finished. The
  // failure is reported to those who use the stream.

  /// Whether `step` is known to have finished. It never waits.
  bool poll(Step step);
  void wait(Step step);

 private:
  struct Checkpoint {
    std::shared_ptr<backend::Marker> marker;  ///< Null if `step` has finished.
    Step step = 0;
  };

  void order_after_conflicts(const Use& use, std::unique_lock<std::mutex>& lock);
  void follow(Timeline& other, Step step, std::unique_lock<std::mutex>& lock);
  void record(std::span<const Use> uses);

  /// A point at or after `step`.
  Checkpoint checkpoint(Step step);
  void renew_checkpoint();
  void note_finished(Step step);
  [[nodiscard]] bool had_finished_at_fork(Step step) const;
  [[noreturn]] static void refuse_inherited();

  const std::uint32_t generation_ = fork_generation();
  std::mutex mutex_;
  std::unique_ptr<backend::Queue> queue_;
  Checkpoint checkpoint_;
  std::unordered_map<const Timeline*, Step> followed_;  ///< What the queue already waits for.
  std::atomic<Step> submitted_ = 0;
  std::atomic<Step> finished_ = 0;
  std::atomic<bool> is_exposed_ = false;
};

}  // namespace ingot::detail
