#include "sanitizer/environment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/lazy.hpp"

namespace ingot::sanitizer {
namespace {

constexpr int kFindingStatus = 3;

std::atomic<FindingLog*> used_log = nullptr;

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void write_findings(const char* variable, const std::string& text) {
  const std::string path = detail::with_process_number(setting(variable));
  if (path.empty()) return;
  const detail::File file(std::fopen(path.c_str(), "we"));
  if (!file || std::fputs(text.c_str(), file.get()) < 0 || std::fflush(file.get()) != 0) {
    std::fputs(
        fmt::format("ingot: cannot write {}: {}\n", path, detail::describe_errno(errno)).c_str(),
        stderr);
  }
}

void conclude() {
  FindingLog* log = used_log.load();
  if (log == nullptr) return;
  const std::vector<Finding> findings = log->take();
  write_findings("INGOT_SANITIZE_JSON", to_json(findings));
  write_findings("INGOT_SANITIZE_SARIF", to_sarif(findings));
  const auto errors = std::ranges::count(findings, false, &Finding::is_warning);
  if (errors == 0) return;
  std::fputs(fmt::format("ingot: the sanitizer found {} error{}\n", errors, errors == 1 ? "" : "s")
                 .c_str(),
             stderr);
  std::fflush(nullptr);
  std::_Exit(kFindingStatus);
}

// Registered as the library loads, so that it runs after the program's own handlers and
// destructors.
const int kRegistered = std::atexit(conclude);

}  // namespace

bool is_requested_by_environment() {
  return detail::process_wide([] {
    const std::string value = setting("INGOT_SANITIZE");
    return !value.empty() && value != "0";
  });
}

std::shared_ptr<FindingLog> environment_log() {
  const auto& log = detail::process_wide([] {
    return std::make_shared<FindingLog>(
        Suppressions::from_file(setting("INGOT_SANITIZE_SUPPRESSIONS")),
        FindingLog::Delivery::printed);
  });
  used_log.store(log.get());
  return log;
}

}  // namespace ingot::sanitizer
