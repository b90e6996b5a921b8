#include "support/fork.hpp"

#include <pthread.h>

#include <thread>

namespace ingot::detail {
namespace {

constexpr int kForking = -1;

/// How many delays exist, or `kForking`. A fork waits for a moment without any, and holds back no
/// new one before that, so a delayed section may wait for another thread's.
constinit std::atomic<int> delays = 0;
/// Other handlers of `fork` may call Ingot.
thread_local bool is_forking = false;

[[gnu::constructor]] void watch_forks() {
  const auto before = [] {
    for (int none = 0; !delays.compare_exchange_weak(none, kForking); none = 0) {
      std::this_thread::yield();
    }
    is_forking = true;
  };
  static constexpr auto kAfter = [] {
    is_forking = false;
    delays.store(0);
  };
  pthread_atfork(before, kAfter, [] {
    ++forks_since_loading;
    kAfter();
  });
}

}  // namespace

void ForkDelay::begin() noexcept {
  int count = delays.load(std::memory_order_relaxed);
  while (count == kForking || !delays.compare_exchange_weak(count, count + 1)) {
    if (count != kForking) continue;
    if (is_forking) return;
    std::this_thread::yield();
    count = delays.load();
  }
}

void ForkDelay::end() noexcept {
  if (delays.load(std::memory_order_relaxed) != kForking) --delays;
}

void RenewedMutex::renew() noexcept {
  static constinit std::atomic_flag is_renewing;
  const ForkDelay delay;
  while (is_renewing.test_and_set()) std::this_thread::yield();
  if (generation_.load() != fork_generation()) {
    pthread_mutex_init(&mutex_, nullptr);
    generation_.store(fork_generation());
  }
  is_renewing.clear();
}

}  // namespace ingot::detail
