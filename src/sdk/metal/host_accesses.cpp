#include "sdk/metal/host_accesses.hpp"

#include <algorithm>
#include <cstdlib>

#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

constinit std::atomic<std::uint64_t> landings = 0;
constinit std::atomic<std::uint64_t> observed_landings = 0;

}  // namespace

void Flight::land() {
  const std::lock_guard lock(mirror_mutex());
  landed_at_ = ++landings;
}

bool Flight::is_over() const { return landed_at_ != 0 && landed_at_ <= observed_landings; }

void Flight::observe() {
  if (!validates()) return;
  const std::lock_guard lock(mirror_mutex());
  observed_landings = landings.load();
}

std::set<HostAccesses*>& HostAccesses::suspects() {
  static auto* const all = [] {
    std::atexit([] {
      const std::lock_guard lock(mirror_mutex());
      while (!suspects().empty()) (*suspects().begin())->report_suspicions();
    });
    return new std::set<HostAccesses*>;
  }();
  return *all;
}

HostAccesses::~HostAccesses() {
  if (!validates()) return;
  const std::lock_guard lock(mirror_mutex());
  report_suspicions();
}

void HostAccesses::report_suspicions() {
  suspects().erase(this);
  if (!suspicions_.empty()) report_misuse(suspicions_.front().message);
  suspicions_.clear();
}

void HostAccesses::note_binding(std::size_t offset) {
  offsets_.insert(offset);
  std::erase_if(suspicions_, [&](const Suspicion& each) {
    return each.bound_at < offset && offset <= each.accessed_at;
  });
}

void HostAccesses::add(Use use) {
  std::erase_if(uses_, [](const Use& each) { return each.flight->is_over(); });
  const bool is_known = std::ranges::any_of(uses_, [&](const Use& each) {
    return each.flight == use.flight && each.offset == use.offset && each.writes == use.writes &&
           each.is_exact == use.is_exact && each.certain_bytes >= use.certain_bytes;
  });
  if (!is_known) uses_.push_back(std::move(use));
}

bool HostAccesses::is_in_flight() {
  std::erase_if(uses_, [](const Use& each) { return each.flight->is_over(); });
  return !uses_.empty();
}

void HostAccesses::check(std::size_t offset, std::size_t bytes, bool writes) {
  if (!is_in_flight()) return;
  for (const Use& use : uses_) {
    if ((!writes && !use.writes) || offset + bytes <= use.offset) continue;
    std::string message =
        fmt::format("the host {} offset {} of {} in a command buffer that it has not waited for",
                    writes ? "wrote" : "read", std::max(offset, use.offset), use.description);
    if (offset < use.offset + use.certain_bytes) return report_misuse(message);
    const auto next = offsets_.upper_bound(use.offset);
    if (use.is_exact || (next != offsets_.end() && *next <= offset)) continue;
    suspicions_.push_back({use.offset, offset, std::move(message)});
    suspects().insert(this);
    return;
  }
}

}  // namespace ingot::sdk
