// `fork` copies one thread. What the others were doing stops half done in the child, and their
// locks stay taken. These keep the state that a child goes on using whole and unlocked.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace ingot::detail {

inline constinit std::atomic<std::uint32_t> forks_since_loading = 0;

/// Differs between a process and its forked child.
inline std::uint32_t fork_generation() noexcept {
  return forks_since_loading.load(std::memory_order_relaxed);
}

/// While one exists, `fork` waits. Its thread must not wait for the host meanwhile, as an interrupt
/// check does, since the thread that forks may hold the host's locks.
class ForkDelay {
 public:
  ForkDelay() noexcept { begin(); }
  ForkDelay(const ForkDelay&) = delete;
  ForkDelay& operator=(const ForkDelay&) = delete;
  ~ForkDelay() { end(); }

  static void begin() noexcept;
  static void end() noexcept;
};

/// A mutex that a forked child finds unlocked. It suits work that the child can do afresh.
class RenewedMutex {
 public:
  void lock() {
    if (generation_.load(std::memory_order_acquire) != fork_generation()) renew();
    pthread_mutex_lock(&mutex_);
  }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  void renew() noexcept;

  /// Unlike `std::mutex` it has no destructor anywhere, which a locked one must not run.
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  std::atomic<std::uint32_t> generation_ = 0;
};

/// A mutex that also delays `fork` while it is held, so that the child finds its data whole.
class ForkSafeMutex {
 public:
  void lock() {
    mutex_.lock();
    ForkDelay::begin();
  }
  void unlock() {
    ForkDelay::end();
    mutex_.unlock();
  }

 private:
  RenewedMutex mutex_;
};

}  // namespace ingot::detail
