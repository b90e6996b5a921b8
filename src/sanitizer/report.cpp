// Findings in words.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ingot/sanitizer.hpp"
#include "protocol/launch.hpp"

namespace ingot {
namespace {

/// Generated sources can have very long lines.
constexpr std::size_t kMaxQuotedBytes = 200;

std::string spaced(std::string_view name) {
  std::string words(name);
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string place_of(const SourceFrame& frame) {
  return fmt::format("{}:{}:{}", frame.file, frame.line, frame.column);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe(const KernelVariable& variable) {
  if (variable.space == AddressSpace::texture) {
    return variable.index ? fmt::format("'{}' (texture {})", variable.name, *variable.index)
                          : "a texture of an argument buffer";
  }
  std::string binding;
  if (variable.index) {
    binding =
        fmt::format("{} {}, ", variable.space == AddressSpace::threadgroup ? "index" : "buffer",
                    *variable.index);
  }
  const char* unnamed = variable.space == AddressSpace::device ? "a buffer" : "an unnamed object";
  return fmt::format("{} ({} memory, {}{})",
                     variable.name.empty() ? unnamed : fmt::format("'{}'", variable.name),
                     to_string(variable.space), binding, counted(variable.size, "byte"));
}

bool is_of_tensor(const Finding& finding) {
  return finding.bad_index && finding.bad_index->dimension.starts_with("dimension");
}

std::string name_access(const Finding& finding, const ThreadAccess& access) {
  if (finding.kind == FindingKind::wrong_scope) return "operation";
  // A tensor's subscript gives a reference, which may be read or written.
  return is_of_tensor(finding) ? "access" : spaced(to_string(access.kind));
}

std::string summarize(const Finding& finding) {
  if (!finding.detail.empty()) return finding.detail;
  if (finding.kind == FindingKind::barrier_divergence) {
    return finding.other && finding.other->kind != AccessKind::barrier
               ? "a thread skips a barrier that others wait at, and goes on working"
               : "threads of one threadgroup wait at different barriers";
  }
  if (finding.kind == FindingKind::endless_loop)
    return "this loop waits for a write that no running thread can make, so the launch stops here";
  const std::string access = name_access(finding, finding.access);
  if (const std::optional<BadIndex>& bad = finding.bad_index) {
    if (finding.kind == FindingKind::wrong_scope) {
      return fmt::format("a tensor operation for {} threads runs in a threadgroup of {}",
                         bad->extent, bad->index);
    }
    std::string object = finding.variable ? describe(*finding.variable) : "";
    if (is_of_tensor(finding)) object = finding.variable ? "a tensor in " + object : "a tensor";
    return fmt::format("{} outside {}: {} is {}, but the extent is {}", access,
                       object.empty() ? "a texture" : object, bad->dimension, bad->index,
                       bad->extent);
  }
  if (!finding.variable) {
    return access + " through a pointer into no buffer that the dispatch binds or uses";
  }
  const std::string variable = describe(*finding.variable);
  const std::string other = finding.other ? spaced(to_string(finding.other->kind)) : "";
  switch (finding.kind) {
    case FindingKind::out_of_bounds: return fmt::format("{} outside {}", access, variable);
    case FindingKind::misaligned:
      return fmt::format("{} in {} needs an alignment of {}", access, variable,
                         finding.access.alignment);
    case FindingKind::uninitialized_read:
      return fmt::format("{} of what no thread has written to {}", access, variable);
    case FindingKind::threadgroup_wait:
      return fmt::format(
          "a loop waits for another threadgroup's {} in {}, but Apple's GPUs do not promise that "
          "it makes progress",
          other, variable);
    case FindingKind::overlapping_arguments:
      return fmt::format(
          "{} in {} follows the thread's {} through another argument, which Apple's compiler may "
          "reorder",
          access, variable, other);
    case FindingKind::missing_memory_flag:
      return fmt::format("no barrier with mem_{} orders this {} after another thread's {} in {}",
                         finding.variable->space == AddressSpace::constant
                             ? "device"
                             : to_string(finding.variable->space),
                         access, other, variable);
    case FindingKind::same_value_stores:
      return fmt::format("several threads store the same value to one place in {}", variable);
    default: return fmt::format("{} and another thread's {} in {}", access, other, variable);
  }
}

std::string describe(const Finding& finding, const ThreadAccess& access) {
  std::string text = "  " + name_access(finding, access);
  if (access.kind == AccessKind::operation && &access != &finding.access) text = "  use";
  if (access.texel) {
    text += fmt::format(" of texel ({})", fmt::join(*access.texel, ", "));
  } else if (access.size != 0) {
    text += fmt::format(" of {} at ", counted(access.size, "byte"));
    text += finding.variable
                ? fmt::format("offset {}", access.offset)
                : fmt::format("address {:#x}", static_cast<std::uint64_t>(access.offset));
  }
  text += fmt::format(" by thread ({}): threadgroup ({}), SIMD-group {}, lane {}\n",
                      fmt::join(access.thread, ", "), fmt::join(access.threadgroup, ", "),
                      access.thread_index / protocol::kSimdWidth,
                      access.thread_index % protocol::kSimdWidth);
  if (access.kind == AccessKind::none) text = &access == &finding.access ? "" : "  declared\n";
  for (const SourceFrame& frame : access.stack) {
    std::string_view line = frame.text;
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    text +=
        fmt::format("    {} {}{}{}\n      {:.{}}\n",
                    &frame == &access.stack.front() ? "at" : "called from", place_of(frame),
                    frame.function.empty() ? "" : " in ", frame.function, line, kMaxQuotedBytes);
  }
  return text;
}

std::string join_reports(const std::vector<Finding>& findings) {
  std::string text;
  for (const Finding& finding : findings) text += (text.empty() ? "" : "\n") + to_string(finding);
  return text;
}

}  // namespace

std::string_view to_string(FindingKind kind) noexcept {
  switch (kind) {
    case FindingKind::out_of_bounds: return "out_of_bounds";
    case FindingKind::misaligned: return "misaligned";
    case FindingKind::data_race: return "data_race";
    case FindingKind::uninitialized_read: return "uninitialized_read";
    case FindingKind::barrier_divergence: return "barrier_divergence";
    case FindingKind::wrong_scope: return "wrong_scope";
    case FindingKind::missing_memory_flag: return "missing_memory_flag";
    case FindingKind::same_value_stores: return "same_value_stores";
    case FindingKind::partial_simdgroup: return "partial_simdgroup";
    case FindingKind::endless_loop: return "endless_loop";
    case FindingKind::failed_assertion: return "failed_assertion";
    case FindingKind::unportable_source: return "unportable_source";
    case FindingKind::inactive_lane: return "inactive_lane";
    case FindingKind::outside_domain: return "outside_domain";
    case FindingKind::half_overflow: return "half_overflow";
    case FindingKind::wrapped_offset: return "wrapped_offset";
    case FindingKind::nan_exchange: return "nan_exchange";
    case FindingKind::threadgroup_wait: return "threadgroup_wait";
    case FindingKind::overlapping_arguments: return "overlapping_arguments";
    case FindingKind::doubtful_binding: return "doubtful_binding";
  }
  return "unknown";
}

std::string_view to_string(AddressSpace space) noexcept {
  switch (space) {
    case AddressSpace::device: return "device";
    case AddressSpace::constant: return "constant";
    case AddressSpace::threadgroup: return "threadgroup";
    case AddressSpace::thread: return "thread";
    case AddressSpace::texture: return "texture";
  }
  return "unknown";
}

std::string_view to_string(AccessKind kind) noexcept {
  switch (kind) {
    case AccessKind::load: return "load";
    case AccessKind::store: return "store";
    case AccessKind::atomic_load: return "atomic_load";
    case AccessKind::atomic_store: return "atomic_store";
    case AccessKind::atomic_update: return "atomic_update";
    case AccessKind::barrier: return "barrier";
    case AccessKind::operation: return "operation";
    case AccessKind::none: return "none";
  }
  return "unknown";
}

std::string to_string(const Finding& finding) {
  const std::vector<SourceFrame>& stack = finding.access.stack;
  std::string text =
      fmt::format("{}: {}: {}: {}\n", stack.empty() ? "ingot" : place_of(stack.front()),
                  finding.is_warning() ? "warning" : "error", spaced(to_string(finding.kind)),
                  summarize(finding));
  text += describe(finding, finding.access);
  if (finding.other) text += describe(finding, *finding.other);
  return text + fmt::format("  in kernel '{}', {}", finding.kernel, counted(finding.count, "time"));
}

SanitizerError::SanitizerError(std::vector<Finding> findings)
    : Error(ErrorKind::sanitizer_finding, join_reports(findings)),
      findings_(std::make_shared<const std::vector<Finding>>(std::move(findings))) {}

}  // namespace ingot
