#include "sanitizer/suppressions.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "protocol/checks.hpp"
#include "support/fail.hpp"
#include "support/input_file.hpp"

namespace ingot::sanitizer {
namespace {

using detail::fail;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

/// A `#` starts a comment at the beginning of a word, so a path may hold one.
std::string_view without_comment(std::string_view line) {
  if (line.starts_with('#')) return {};
  return line.substr(0, std::min(line.find(" #"), line.find("\t#")));
}

std::optional<FindingKind> parse_kind(std::string_view name, const std::string& place) {
  if (name == "*") return std::nullopt;
  std::string known;
  for (int number = 0; number <= static_cast<int>(FindingKind::doubtful_binding); ++number) {
    const auto kind = static_cast<FindingKind>(number);
    if (name == to_string(kind)) return kind;
    known += fmt::format("{}, ", to_string(kind));
  }
  fail(ErrorKind::invalid_argument, "{}: '{}' is not a kind of finding: expected {}or *", place,
       name, known);
}

/// What a pattern may name.
std::vector<std::string> names_in(const Finding& finding) {
  std::vector<std::string> names = {finding.kernel};
  if (finding.kernel.starts_with(protocol::kBodyKernelPrefix))
    names.push_back(finding.kernel.substr(protocol::kBodyKernelPrefix.size()));
  const auto add_stack = [&](const ThreadAccess& access) {
    for (const SourceFrame& frame : access.stack) {
      names.push_back(frame.function);
      names.push_back(frame.function.substr(0, frame.function.find('<')));
      // The file's path, and every tail of it that starts after a slash.
      for (std::size_t start = 0; start != std::string::npos;) {
        names.push_back(frame.file.substr(start));
        names.push_back(fmt::format("{}:{}", frame.file.substr(start), frame.line));
        const std::size_t slash = frame.file.find('/', start);
        start = slash == std::string::npos ? slash : slash + 1;
      }
    }
  };
  add_stack(finding.access);
  if (finding.other) add_stack(*finding.other);
  return names;
}

}  // namespace

Suppressions::Suppressions(std::string_view text, std::string_view origin) {
  if (text.size() > kMaxBytes) {
    fail(ErrorKind::limit_exceeded, "{}: suppressions are limited to {} bytes", origin, kMaxBytes);
  }
  if (text.find('\0') != std::string_view::npos) {
    fail(ErrorKind::invalid_argument,
         "{}: the file has zero bytes, as UTF-16 does; save it as UTF-8", origin);
  }
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(without_comment(trimmed(text.substr(0, end))));
    text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
    if (line.empty()) continue;

    const std::string place = fmt::format("{}:{}", origin, number);
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || colon + 1 == line.size()) {
      fail(ErrorKind::invalid_argument, "{}: expected KIND:PATTERN, as in data_race:my_kernel",
           place);
    }
    rules_.push_back({parse_kind(trimmed(line.substr(0, colon)), place),
                      std::string(trimmed(line.substr(colon + 1)))});
  }
}

Suppressions Suppressions::from_file(const std::string& path) {
  if (path.empty()) return {};
  return {detail::InputFile(path).read(kMaxBytes + 1), path};
}

bool Suppressions::cover(const Finding& finding) const {
  if (rules_.empty()) return false;
  const std::vector<std::string> names = names_in(finding);
  return std::ranges::any_of(rules_, [&](const Rule& rule) {
    return rule.kind.value_or(finding.kind) == finding.kind &&
           std::ranges::any_of(names, [&](const std::string& name) {
             return name == rule.pattern || fnmatch(rule.pattern.c_str(), name.c_str(), 0) == 0;
           });
  });
}

}  // namespace ingot::sanitizer
