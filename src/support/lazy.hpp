#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "support/fork.hpp"

namespace ingot::detail {

/// A value that the first thread to need it computes, while others wait. If that throws, the next
/// thread tries again, which `std::call_once` does not manage in every standard library. So does a
/// child that was forked meanwhile.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(const Compute& compute) {
    if (is_ready_.load(std::memory_order_acquire)) return *value_;
    const std::lock_guard lock(mutex_);
    if (!value_) {
      T value = compute();
      const ForkDelay delay;
      value_.emplace(std::move(value));
      is_ready_.store(true, std::memory_order_release);
    }
    return *value_;
  }

 private:
  RenewedMutex mutex_;
  std::optional<T> value_;
  std::atomic<bool> is_ready_ = false;
};

/// Takes the place of a function's `static` variable: each lambda that is passed here runs once.
/// Its result is never destroyed, so threads may use it while the process exits. And where the
/// guard of a `static` would stay taken in a child that is forked meanwhile, this starts over.
template <class Make>
auto& process_wide(const Make& make) {
  using T = decltype(make());
  static constinit Lazy<T*> slot;
  static_assert(std::is_trivially_destructible_v<Lazy<T*>>, "a destructor would need a guard");
  return *slot.get([&] { return new T(make()); });
}

}  // namespace ingot::detail
