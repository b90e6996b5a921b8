#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace ingot::cli {

using namespace std::chrono_literals;

Progress::Progress(std::chrono::seconds log_delay)
    : terminal_(isatty(STDERR_FILENO) != 0), due_(Clock::now() + (terminal_ ? 1s : log_delay)) {}

void Progress::update(std::string_view text, bool last) {
  const Clock::time_point now = Clock::now();
  if (now < due_ && !(shown_ && last)) return;
  if (terminal_) {
    constexpr std::string_view kEraseLine = "\r\x1b[K";
    fmt::print(stderr, "{}{}", kEraseLine, text);
  } else {
    fmt::print(stderr, "{}\n", text);
  }
  shown_ = true;
  line_open_ = terminal_;
  due_ = now + (terminal_ ? 100ms : 5s);
}

void Progress::end_line() {
  if (std::exchange(line_open_, false)) std::fputc('\n', stderr);
}

}  // namespace ingot::cli
