#pragma once

#include <chrono>
#include <thread>

namespace ingot::detail {

/// About what it costs to sleep and be woken.
inline constexpr std::chrono::microseconds kWakingTime{50};
/// While a GPU works the cores have little to do, and each wake-up on the host leaves it idle.
inline constexpr std::chrono::microseconds kSpinTimeForGpu{500};

inline void pause_briefly() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns whether the condition came to hold in time. It yields between bursts, so that a spinning
/// thread never keeps a working one off its core.
template <class Condition>
bool spin_until(const Condition& condition, std::chrono::microseconds time = kWakingTime) {
  constexpr int kBurst = 32;
  const auto deadline = std::chrono::steady_clock::now() + time;
  do {
    for (int i = 0; i < kBurst; ++i) {
      if (condition()) return true;
      pause_briefly();
    }
    std::this_thread::yield();
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace ingot::detail
