#include "kernels/warnings.hpp"

#include <atomic>
#include <sstream>

#include "ingot/warnings.hpp"

namespace ingot {
namespace {

std::atomic<void (*)(std::string_view)> warning_handler = nullptr;

}  // namespace

void set_warning_handler(void (*handler)(std::string_view text)) noexcept {
  warning_handler.store(handler);
}

void detail::WarningFilter::report(const std::string& diagnostics) {
  const auto handler = warning_handler.load();
  if (handler == nullptr || diagnostics.empty()) return;
  std::string fresh;
  {
    const std::lock_guard lock(mutex_);
    std::istringstream lines(diagnostics);
    bool is_fresh = false;
    // A warning's first line is followed by its excerpt and notes.
    for (std::string line; std::getline(lines, line);) {
      if (line.find(": warning: ") != std::string::npos) is_fresh = reported_.insert(line).second;
      if (is_fresh) fresh += (fresh.empty() ? "" : "\n") + line;
    }
  }
  if (!fresh.empty()) handler(fresh);
}

}  // namespace ingot
