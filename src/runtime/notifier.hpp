#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace ingot::detail {

/// Runs calls in order, on a thread that starts with the first. A call may drop the last handle of
/// the notifier's owner, so nobody joins that thread.
class Notifier {
 public:
  /// With `lingers`, the thread spins for a while before it sleeps.
  explicit Notifier(bool lingers) : lingers_(lingers) {}
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;

  /// Lets the thread end once it has made every call.
  void stop() noexcept;
  /// `prepare` runs under a lock, so calls are made in the order in which they were prepared.
  void post(const std::function<std::function<void()>()>& prepare);

 private:
  struct Shared {
    void serve(bool lingers);

    std::mutex mutex;
    std::condition_variable changed;
    std::deque<std::function<void()>> calls;
    std::atomic<bool> has_calls = false;
    bool is_stopping = false;
  };

  const bool lingers_;
  std::mutex posting_;
  std::shared_ptr<Shared> shared_;
};

}  // namespace ingot::detail
