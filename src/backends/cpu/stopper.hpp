// Ends a kernel that does not finish. Kernels have no test for that, since it would slow their
// loops. But their code holds no lock and owns nothing, so a signal's handler can jump out of it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "backends/cpu/image.hpp"
#include "ingot/error.hpp"

namespace ingot::backend::cpu {

/// Watches the launches of one queue, which run one at a time.
class Stopper {
 public:
  /// Throws `invalid_argument` if `INGOT_KERNEL_SECONDS` is no positive number.
  Stopper();
  ~Stopper();

  /// Calls `launch`, and throws if it was ended meanwhile.
  void watch(const std::string& kernel, const auto& launch) {
    const Turn turn(*this);
    launch();
    if (is_stopping()) report(kernel);
  }

  /// Calls `part`, which runs the image's code, on any thread that works on the launch. It may be
  /// left from within that code, so nothing in between may need a destructor.
  void run(const Image& image, const auto& part) const {
    run(image, [](const void* closure) { (*static_cast<decltype(&part)>(closure))(); }, &part);
  }
  /// Leaves that call, from a function that the image's code has called.
  [[noreturn]] static void leave();

  [[nodiscard]] bool is_stopping() const {
    return stopped_turn_.load(std::memory_order_relaxed) == turn_.load(std::memory_order_relaxed);
  }

  /// Ends the running launch, unless it finishes within a second. Returns its kernel's name.
  std::optional<std::string> interrupt();

 private:
  /// The count is odd during a launch.
  struct Turn {
    explicit Turn(Stopper& owner) : count(owner.turn_) { advance(); }
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() { advance(); }
    void advance() {
      count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

    std::atomic<std::uint64_t>& count;
  };

  void run(const Image& image, void (*part)(const void*), const void* closure) const;
  [[noreturn]] void report(const std::string& kernel);
  void stop(std::uint64_t turn, ErrorKind kind, std::string cause);
  void enforce(std::chrono::duration<double> limit);

  std::atomic<std::uint64_t> turn_ = 0;
  std::atomic<std::uint64_t> stopped_turn_ = ~std::uint64_t{0};

  std::mutex mutex_;
  ErrorKind kind_ = ErrorKind::device_failure;
  std::string cause_;
  std::optional<std::string> ended_kernel_;
  bool is_closing_ = false;
  std::condition_variable closing_;
  std::thread watchdog_;
};

}  // namespace ingot::backend::cpu
