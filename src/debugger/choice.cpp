#include "debugger/choice.hpp"

#include <fnmatch.h>

#include <charconv>
#include <cstdlib>

#include "protocol/checks.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"

namespace ingot::debugger {
namespace {

/// Empty if no kernel is debugged.
const std::string& pattern() {
  return detail::process_wide([] {
    const char* setting = std::getenv("INGOT_DEBUG");
    const std::string value = setting != nullptr ? setting : "";
    return value == "1" ? "*" : value == "0" ? "" : value;
  });
}

}  // namespace

bool is_requested() { return !pattern().empty(); }

bool is_requested_for(const std::string& kernel) {
  const auto matches = [](const std::string& name) {
    return name == pattern() || fnmatch(pattern().c_str(), name.c_str(), 0) == 0;
  };
  return is_requested() &&
         (matches(kernel) || (kernel.starts_with(protocol::kBodyKernelPrefix) &&
                              matches(kernel.substr(protocol::kBodyKernelPrefix.size()))));
}

protocol::Extent chosen_thread() {
  const char* setting = std::getenv("INGOT_DEBUG_THREAD");
  const std::string_view text = setting != nullptr && *setting != '\0' ? setting : "0";
  protocol::Extent position = {};
  const char* end = text.data() + text.size();
  const char* next = text.data();
  for (std::uint32_t& along : position) {
    const auto [rest, error] = std::from_chars(next, end, along);
    if (error == std::errc() && rest == end) return position;
    if (error != std::errc() || *rest != ',') break;
    next = rest + 1;
  }
  detail::fail(ErrorKind::invalid_argument, "INGOT_DEBUG_THREAD is '{}', but must be X[,Y[,Z]]",
               text);
}

}  // namespace ingot::debugger
