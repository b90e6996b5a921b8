#pragma once

#include <chrono>
#include <map>
#include <string>

#include "support/files.hpp"
#include "support/fork.hpp"

namespace ingot::profiler {

/// A file of Chrome's trace events, which Perfetto opens, and the totals by name. Events are
/// written as they come, so a long run takes no more memory. Any thread may use it.
class Trace {
 public:
  using Seconds = std::chrono::duration<double>;
  enum class Work : std::uint8_t { device, compiler };

  /// Throws if the file cannot be made.
  explicit Trace(std::string path);

  /// Returns the new row's number.
  int add_row(std::string_view name);
  void add(int row, Work work, std::string_view name, std::chrono::steady_clock::time_point start,
           Seconds length);
  /// Ends the file, and prints the totals on standard error.
  void close();

 private:
  struct Totals {
    std::uint64_t calls = 0;
    Seconds device{};
    Seconds compiler{};
  };

  void write(std::string_view event);

  const std::string path_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const std::uint32_t generation_ = detail::fork_generation();
  detail::ForkSafeMutex mutex_;
  detail::File file_;
  std::string pending_ =
      "[";  ///< Not the C library's buffer, which a forked child would write again.
  int rows_ = 0;
  std::map<std::string, Totals, std::less<>> totals_;
};

}  // namespace ingot::profiler
