#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

namespace ingot::backend::cuda {

/// A copy of `name` that lasts as long as the process. Equal names share it.
const char* lasting_name(std::string_view name);

/// The last few kernels that a stream was given since it was seen to be idle. The driver reports a
/// fault late and names no kernel, so these are the suspects.
class RecentKernels {
 public:
  RecentKernels();
  RecentKernels(const RecentKernels&) = delete;
  RecentKernels& operator=(const RecentKernels&) = delete;
  ~RecentKernels();

  /// One thread at a time may call this, with a name that lasts.
  void note(const char* name) noexcept {
    if (names_[newest_].load(std::memory_order_relaxed) == name) return;
    newest_ = (newest_ + 1) % names_.size();
    names_[newest_].store(name, std::memory_order_release);
  }
  void clear() noexcept;

  /// Those of every stream, quoted and separated by commas.
  static std::string list_all();

 private:
  std::array<std::atomic<const char*>, 4> names_{};
  std::size_t newest_ = 0;
};

}  // namespace ingot::backend::cuda
