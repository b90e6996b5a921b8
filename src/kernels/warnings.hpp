#pragma once

#include <set>
#include <string>

#include "support/fork.hpp"

namespace ingot::detail {

/// Passes one library's warnings to the host's handler. Each run of the compiler parses the source
/// again, and so repeats those of the runs before.
class WarningFilter {
 public:
  void report(const std::string& diagnostics);

 private:
  ForkSafeMutex mutex_;
  std::set<std::string> reported_;
};

}  // namespace ingot::detail
