#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace ingot::backend {

/// Keeps other threads out of a vendor's library while the exiting thread tears it down under them.
class ExitGate {
 public:
  /// A thread holds one while it is in the library, and asks `is_shut` once it has it.
  class Visit {
   public:
    explicit Visit(ExitGate& gate) : gate_(gate) { ++gate_.visitors_; }
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() { --gate_.visitors_; }

   private:
    ExitGate& gate_;
  };

  /// It never is for the thread that shut it.
  [[nodiscard]] bool is_shut() const { return shut_.load() && !is_exiting_thread(); }

  /// Waits for the visitors to leave, but not for ever: one may wait for a kernel that never ends.
  void shut(std::chrono::seconds patience) {
    is_exiting_thread() = true;
    if (shut_.exchange(true)) return;
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (visitors_.load() != 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }

 private:
  /// Inlined, the call that finds it would be made before `shut_` is tested.
  [[gnu::noinline]] static bool& is_exiting_thread() {
    thread_local bool flag = false;
    return flag;
  }

  std::atomic<int> visitors_ = 0;
  std::atomic<bool> shut_ = false;
};

}  // namespace ingot::backend
