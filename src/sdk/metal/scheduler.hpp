#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "sdk/metal/job.hpp"

namespace ingot::sdk {

/// Puts one queue's command buffers on a stream, in the order in which they were enqueued.
///
/// The thread that commits does that itself, so a dispatch crosses no thread. A stream never waits
/// for an event, since the host may signal that at any time: the scheduler stops there, and goes
/// on when the value is reached.
class Scheduler : public std::enable_shared_from_this<Scheduler> {
 public:
  explicit Scheduler(std::size_t most_running);

  /// Blocks while that many committed jobs have not finished.
  void wait_for_room();
  void enqueue(std::shared_ptr<Job> job);
  void commit(Job& job);
  /// For an enqueued job that will never be committed.
  void withdraw(const Job& job);

 private:
  void advance();
  /// False if it has to wait for an event.
  bool launch(const std::shared_ptr<Job>& job);
  void launch_batch(const std::shared_ptr<Job>& job, std::size_t end, const EventStep* signal,
                    bool is_last);
  void set_times(Job& job, const Event& start, const Event& end, double launched_at);
  void finish(Job& job);

  const Stream stream_;

  std::mutex mutex_;
  std::deque<std::shared_ptr<Job>> waiting_;
  bool awaits_event_ = false;
  PassOrder order_;

  std::mutex room_mutex_;
  std::condition_variable room_changed_;
  const std::size_t most_running_;
  std::size_t running_ = 0;

  // Only the stream's callbacks use these.
  std::optional<Event> last_end_;
  double last_end_time_ = 0;
};

}  // namespace ingot::sdk
