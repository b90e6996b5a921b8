#include "sanitizer/launch_state.hpp"

#include <algorithm>

namespace ingot::sanitizer {

LaunchState::LaunchState(const protocol::Checks& kernel_checks, const CheckedLaunch& launch)
    : checks(kernel_checks),
      geometry(launch.geometry),
      format(backend::threadgroup_count(geometry), checks.sites.size()) {
  for (const auto& [declared, usage, hosted, binding] : checks.variables) {
    LaunchVariable& variable = variables.emplace_back(LaunchVariable{declared, usage, hosted});
    if (!binding) continue;
    if (!hosted) variable.memory = launch.bindings[*binding];
    variable.declared.size = launch.bindings[*binding].size;
  }
  for (const BoundMemory& memory : launch.indirect) {
    const AddressSpace space = memory.texture ? AddressSpace::texture : AddressSpace::device;
    variables.push_back({.declared = {"", space, memory.size, std::nullopt},
                         .usage = checks.indirect,
                         .memory = memory});
  }
  add_shadows();
  if (std::ranges::count(checks.sites, protocol::SiteRole::fence, &protocol::Site::role) != 0) {
    published = backend::cpu::Pages(backend::threadgroup_count(geometry) * sizeof(Stamp));
  }
}

/// Buffers that overlap share one history, so that a race through two names is found.
void LaunchState::add_shadows() {
  std::vector<LaunchVariable*> buffers;
  for (LaunchVariable& variable : variables) {
    if (variable.memory.end() != variable.memory.begin()) buffers.push_back(&variable);
  }
  std::ranges::sort(buffers, {},
                    [](const LaunchVariable* buffer) { return buffer->memory.begin(); });
  for (auto first = buffers.begin(); first != buffers.end();) {
    protocol::Usage usage;
    std::uint64_t end = (*first)->memory.end();
    auto next = first;
    for (; next != buffers.end() && (*next)->memory.begin() < end; ++next) {
      usage.include((*next)->usage);
      end = std::max<std::uint64_t>(end, (*next)->memory.end());
    }
    const DeviceShadow* shadow =
        usage.writes() ? &shadows_.emplace_back((*first)->memory.begin(), end, usage, codes_)
                       : nullptr;
    for (const bool overlaps = next - first > 1; first != next; ++first) {
      (*first)->shadow = shadow;
      (*first)->overlaps = overlaps;
    }
  }
}

}  // namespace ingot::sanitizer
