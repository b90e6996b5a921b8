#include "sanitizer/finding_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <utility>

namespace ingot::sanitizer {
namespace {

std::string identity_of(const ThreadAccess& access) {
  std::string identity(to_string(access.kind));
  for (const SourceFrame& frame : access.stack) {
    identity += fmt::format("\n{}:{}", frame.file, frame.line);
  }
  return identity;
}

/// Which side of a race ran first is chance, and so is not part of it.
std::string identity_of(const Finding& finding) {
  const std::string one = identity_of(finding.access);
  const std::string other = finding.other ? identity_of(*finding.other) : "";
  // A line that Apple refuses is wrong once, however many kernels its file has.
  if (finding.kind == FindingKind::unportable_source) return one + finding.detail;
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", to_string(finding.kind), finding.kernel,
                     finding.variable ? "" : finding.detail,
                     finding.variable ? finding.variable->name : "", std::min(one, other),
                     std::max(one, other));
}

void print(const Finding& finding) { std::fputs((to_string(finding) + '\n').c_str(), stderr); }

}  // namespace

Finding finding_at(std::string kernel, FindingKind kind, std::vector<SourceFrame> stack,
                   std::string detail) {
  return {.kind = kind,
          .kernel = std::move(kernel),
          .variable = std::nullopt,
          .access = {.kind = AccessKind::none, .stack = std::move(stack)},
          .other = std::nullopt,
          .detail = std::move(detail)};
}

FindingLog::~FindingLog() {
  if (delivery_ != Delivery::printed) std::ranges::for_each(findings_, print);
}

void FindingLog::add(std::vector<Finding> findings) {
  const std::lock_guard lock(mutex_);
  const std::size_t known = findings_.size();
  for (Finding& finding : findings) {
    if (suppressions_.cover(finding)) continue;
    const auto [position, is_new] = positions_.try_emplace(identity_of(finding), findings_.size());
    if (is_new) {
      findings_.push_back(std::move(finding));
    } else {
      findings_[position->second].count += finding.count;
    }
  }
  if (delivery_ == Delivery::printed)
    std::ranges::for_each(std::span(findings_).subspan(known), print);
}

std::vector<Finding> FindingLog::take() {
  const std::lock_guard lock(mutex_);
  positions_.clear();
  return std::exchange(findings_, {});
}

void FindingLog::throw_errors() {
  if (delivery_ != Delivery::thrown) return;
  const std::lock_guard lock(mutex_);
  if (std::ranges::all_of(findings_, &Finding::is_warning)) return;
  positions_.clear();
  throw SanitizerError(std::exchange(findings_, {}));
}

}  // namespace ingot::sanitizer
