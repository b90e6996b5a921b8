#include "sanitizer/checked_kernel.hpp"

#include <mutex>

#include "backends/cpu/executor.hpp"
#include "backends/cpu/pool.hpp"
#include "backends/recursion.hpp"
#include "backends/texture.hpp"
#include "sanitizer/checker.hpp"
#include "sanitizer/finding_log.hpp"

namespace ingot::sanitizer {
namespace {

using protocol::Extent;

Extent position_of(std::uint64_t index, const Extent& size) {
  return {static_cast<std::uint32_t>(index % size[0]),
          static_cast<std::uint32_t>(index / size[0] % size[1]),
          static_cast<std::uint32_t>(index / size[0] / size[1])};
}

ThreadAccess describe(const LaunchState& launch, Stamp stamp, std::int64_t offset) {
  const protocol::Site& site = launch.checks.sites[launch.format.site_of(stamp)];
  const auto& [threads, dispatched, threadgroups] = launch.geometry;
  ThreadAccess access{.kind = site.kind,
                      .offset = offset,
                      .size = site.size,
                      .alignment = site.alignment,
                      .threadgroup = position_of(launch.format.group_of(stamp), threadgroups),
                      .thread_index = StampFormat::thread_of(stamp),
                      .stack = site.stack};
  Extent size;
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    access.thread[axis] = access.threadgroup[axis] * dispatched[axis];
    size[axis] = std::min(dispatched[axis], threads[axis] - access.thread[axis]);
  }
  const Extent local = position_of(access.thread_index, size);
  for (std::size_t axis = 0; axis < size.size(); ++axis) access.thread[axis] += local[axis];
  return access;
}

/// The incident has the index for its offset, and the site's value for its shared offset.
void name_bad_index(Finding& finding, const Incident& incident) {
  constexpr std::array kNames = {"x", "y", "z", "slice", "level", "threads"};
  const auto value = static_cast<std::uint64_t>(incident.shared_offset);
  const auto dimension = static_cast<unsigned>(value >> protocol::kDimensionShift);
  const unsigned unused_bits = 64 - protocol::kDimensionShift;
  finding.bad_index = {dimension < layouts::along_x ? "dimension " + std::to_string(dimension)
                                                    : kNames.at(dimension - layouts::along_x),
                       incident.offset,
                       static_cast<std::int64_t>(value << unused_bits) >> unused_bits};
  finding.access.offset = finding.access.size = 0;
  if (dimension == layouts::of_threads) finding.kind = FindingKind::wrong_scope;
}

void name_texel(ThreadAccess& access, const layouts::texture_layout& layout) {
  const auto offset = static_cast<std::uint64_t>(access.offset);
  if (offset / layout.image_bytes >= layout.slices) return;
  const std::uint64_t in_image = offset % layout.image_bytes;
  const std::uint64_t row = layout.height == 1 ? 0 : in_image / layout.row_bytes;
  access.texel = {static_cast<std::uint32_t>((in_image - row * layout.row_bytes) /
                                             layouts::format::bytes().of(layout.format)),
                  static_cast<std::uint32_t>(row),
                  static_cast<std::uint32_t>(offset / layout.image_bytes)};
}

BoundMemory memory_of(const backend::BoundArgument& argument) {
  BoundMemory memory{argument.address,       argument.size,          argument.below,
                     argument.storage_below, argument.storage_above, true};
  if (const backend::StridedView* view = argument.view) {
    memory.elements = ViewElements::of(view->lengths, view->strides, view->element_bytes);
  }
  if (argument.texture != nullptr) memory.texture = argument.texture->layout;
  if (argument.writes != nullptr)
    memory.written = static_cast<WrittenBytes*>(argument.writes)->shared_from_this();
  if (argument.binding != nullptr) memory.element_bytes = argument.binding->argument.element_bytes;
  return memory;
}

/// Has the host's reading of what is left unwritten point to a store of this kernel.
void note_writers(const LaunchState& launch) {
  for (const protocol::Site& site : launch.checks.sites) {
    if (site.role != protocol::SiteRole::access || !protocol::Usage::is_write(site.kind) ||
        site.variable == protocol::kAnyVariable)
      continue;
    const LaunchVariable& variable = launch.variables[site.variable];
    if (!variable.memory.written) continue;
    Finding blame =
        finding_at(launch.checks.kernel, FindingKind::uninitialized_read, site.stack, "");
    blame.variable = variable.declared;
    variable.memory.written->note_writer(std::move(blame), variable.memory.element_bytes);
  }
}

Finding describe(const LaunchState& launch, const Incident& incident) {
  Finding finding{.kind = incident.kind,
                  .kernel = launch.checks.kernel,
                  .variable = std::nullopt,
                  .access = describe(launch, incident.access, incident.offset),
                  .other = std::nullopt,
                  .count = incident.count};
  const auto site_of = [&](Stamp stamp) -> const protocol::Site& {
    return launch.checks.sites[launch.format.site_of(stamp)];
  };
  finding.detail = site_of(incident.access).detail;
  std::uint64_t zero = 0;
  if (incident.variable != protocol::kAnyVariable) {
    finding.variable = launch.variables[incident.variable].declared;
    zero = launch.variables[incident.variable].memory.address;
  }
  if (incident.other != 0) {
    // A stamp does not say where its access began, but alignment nearly always does.
    finding.other = describe(launch, incident.other, incident.shared_offset);
    finding.other->offset -=
        static_cast<std::int64_t>((zero + incident.shared_offset) % finding.other->alignment);
  }
  if (incident.other != 0 && (site_of(incident.access).role == protocol::SiteRole::origin ||
                              site_of(incident.other).role == protocol::SiteRole::origin)) {
    // A mark does not say which element it came from.
    finding.access.size = finding.other->size = 0;
    finding.access.offset = finding.other->offset = 0;
    if (finding.detail.empty()) finding.detail = site_of(incident.other).detail;
  } else if (site_of(incident.access).role == protocol::SiteRole::outside) {
    name_bad_index(finding, incident);
  } else if (finding.variable) {
    if (const auto& texture = launch.variables[incident.variable].memory.texture) {
      name_texel(finding.access, *texture);
      if (finding.other) name_texel(*finding.other, *texture);
    }
  }
  return finding;
}

/// An access beyond a member array or a tensor's extents goes on, and may leave the whole variable
/// too. The first finding says all there is to say.
bool follows_bad_subscript(const LaunchState& launch, const Incidents& incidents,
                           const Incident& incident) {
  const auto site_of = [&](const Incident& any) -> const protocol::Site& {
    return launch.checks.sites[launch.format.site_of(any.access)];
  };
  const auto is_subscript = [](const protocol::Site& any) {
    return any.role == protocol::SiteRole::subscript || any.role == protocol::SiteRole::outside;
  };
  const protocol::Site& site = site_of(incident);
  if (incident.kind != FindingKind::out_of_bounds || is_subscript(site)) return false;
  bool follows = false;
  incidents.for_each([&](const Incident& other) {
    const protocol::Site& earlier = site_of(other);
    follows |= is_subscript(earlier) && earlier.kind == site.kind && earlier.stack == site.stack;
  });
  return follows;
}

}  // namespace

CheckedKernel::CheckedKernel(const protocol::Program& program)
    : image_(program),
      checks_(protocol::decode_checks(program.checks)),
      binding_count_(program.bindings.size()) {}

std::function<void(backend::cpu::Stopper&)> CheckedKernel::prepare(
    const backend::Launch& launch) const {
  CheckedLaunch checked{launch.geometry, std::vector<BoundMemory>(binding_count_)};
  for (const backend::BoundArgument& argument : launch.arguments) {
    if (argument.kind == backend::BoundArgument::Kind::indirect) {
      checked.indirect.push_back(memory_of(argument));
    } else {
      checked.bindings[argument.position] = memory_of(argument);
    }
  }
  return [this, checked = std::move(checked),
          log = launch.observer](backend::cpu::Stopper& stopper) {
    stopper.watch(checks_.kernel, [&] { run(checked, static_cast<FindingLog&>(*log), stopper); });
  };
}

void CheckedKernel::run(const CheckedLaunch& launch, FindingLog& log,
                        const backend::cpu::Stopper& stopper) const {
  constexpr std::uint64_t kTurnsPerCore = 64;
  const LaunchState state(checks_, launch);
  const std::uint64_t groups = backend::threadgroup_count(launch.geometry);
  const std::uint64_t cores = std::min<std::uint64_t>(backend::cpu::thread_count(), groups);
  const std::uint64_t turn = std::max<std::uint64_t>(groups / cores / kTurnsPerCore, 1);

  std::atomic<std::uint64_t> next = 0;
  std::mutex mutex;
  bool recursed_too_deep = false;
  Incidents incidents(state.format);
  backend::cpu::share_range(0, cores, 1, [&](auto... /*part*/) {
    Checker checker(image_, state);
    stopper.run(image_, [&] {
      for (std::uint64_t first = next.fetch_add(turn); first < groups;
           first = next.fetch_add(turn)) {
        for (std::uint64_t group = first;
             group < std::min(first + turn, groups) && !state.is_abandoned; ++group) {
          checker.run_threadgroup(group);
        }
      }
    });
    const std::lock_guard lock(mutex);
    recursed_too_deep |= checker.recursed_too_deep();
    checker.incidents().for_each([&](const Incident& incident) { incidents.add(incident); });
  });

  note_writers(state);
  std::vector<Finding> findings;
  for (const protocol::Site& site : checks_.sites) {
    if (site.role == protocol::SiteRole::notice)
      findings.push_back(finding_at(checks_.kernel, site.finding, site.stack, site.detail));
  }
  incidents.for_each([&](const Incident& incident) {
    if (!follows_bad_subscript(state, incidents, incident)) {
      findings.push_back(describe(state, incident));
    }
  });
  std::ranges::sort(findings, {}, [](const Finding& finding) {
    const std::vector<SourceFrame>& stack = finding.access.stack;
    if (stack.empty()) return std::tuple(0U, 0U, 0U, finding.kind, finding.access.kind);
    return std::tuple(stack.back().line, stack.front().line, stack.front().column, finding.kind,
                      finding.access.kind);
  });
  log.add(std::move(findings));
  if (recursed_too_deep) backend::refuse_deep_recursion(checks_.kernel);
}

}  // namespace ingot::sanitizer
