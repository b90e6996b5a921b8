#pragma once

#include <chrono>
#include <string_view>

namespace ingot::cli {

/// Silent for a short run. A terminal gets one line that changes, and a log a line now and then.
class Progress {
 public:
  /// A terminal stays silent for one second, and a log for `log_delay`.
  explicit Progress(std::chrono::seconds log_delay = std::chrono::seconds(1));
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { end_line(); }

  /// The last update is shown whenever an earlier one was.
  void update(std::string_view text, bool last = false);
  /// Lets other output start on a line of its own.
  void end_line();

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool shown_ = false;
  bool line_open_ = false;
  Clock::time_point due_;
};

}  // namespace ingot::cli
