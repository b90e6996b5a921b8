#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "sdk/metal/waiting.hpp"

namespace ingot::sdk {

/// The value of an event, and those who wait for it.
class Counter {
 public:
  [[nodiscard]] std::uint64_t value() const { return value_; }

  /// Only the host can lower it.
  void set(std::uint64_t value, bool may_lower) {
    std::vector<std::function<void()>> due;
    {
      const std::lock_guard lock(mutex_);
      if (may_lower || value > value_) value_ = value;
      while (!calls_.empty() && calls_.begin()->first <= value_) {
        due.push_back(std::move(calls_.extract(calls_.begin()).mapped()));
      }
      changed_.notify_all();
    }
    for (const auto& call : due) call();
  }

  /// Returns false, and keeps nothing, if the value has been reached.
  bool call_later(std::uint64_t value, std::function<void()> call) {
    const std::lock_guard lock(mutex_);
    if (value_ >= value) return false;
    calls_.emplace(value, std::move(call));
    return true;
  }

  bool wait(std::uint64_t value, std::uint64_t milliseconds) {
    // Programs pass the largest number to mean for ever, which would overflow the clock.
    constexpr std::uint64_t kCentury = std::uint64_t{100} * 365 * 24 * 3600 * 1000;
    if (milliseconds != 0) spin_for_gpu([&] { return value_ >= value; });
    std::unique_lock lock(mutex_);
    return changed_.wait_for(lock, std::chrono::milliseconds(std::min(milliseconds, kCentury)),
                             [&] { return value_ >= value; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<std::uint64_t> value_ = 0;
  std::multimap<std::uint64_t, std::function<void()>> calls_;
};

}  // namespace ingot::sdk
