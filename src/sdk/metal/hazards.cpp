#include "sdk/metal/hazards.hpp"

#include <algorithm>
#include <ranges>

#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

Access whole(const Resource& resource, std::string name, bool writes, std::string user) {
  const std::lock_guard lock(mirror_mutex());
  if (!resource.label.empty()) name += fmt::format(" ('{}')", resource.label);
  return {.resource = resource.number,
          .name = std::move(name),
          .is_tracked = resource.is_tracked,
          .writes = writes,
          .user = std::move(user)};
}

void report_conflict(const Access& earlier, const Access& later, std::string_view missing) {
  report_misuse(fmt::format("{} {} {}, with {}", later.user, later.writes ? "writes" : "reads",
                            earlier.describe(), missing));
}

/// Metal orders whole encoders that share a tracked resource, whatever their offsets.
bool has_tracked_dependency(const Pass& earlier, const Pass& later) {
  return std::ranges::any_of(later.accesses, [&](const Access& access) {
    return access.is_tracked && std::ranges::any_of(earlier.accesses, [&](const Access& other) {
             return other.resource == access.resource && (other.writes || access.writes);
           });
  });
}

void check_unordered(const Pass& earlier, const Pass& later) {
  for (const Access& access : later.accesses) {
    const auto other = std::ranges::find_if(
        earlier.accesses, [&](const Access& each) { return each.conflicts_with(access); });
    if (other != earlier.accesses.end()) {
      return report_conflict(*other, access,
                             "no fence or event between their encoders; it is untracked");
    }
  }
}

}  // namespace

bool Access::conflicts_with(const Access& other) const {
  return resource == other.resource && (writes || other.writes) &&
         !(is_atomic && other.is_atomic) && offset < other.offset + other.certain_bytes &&
         other.offset < offset + certain_bytes;
}

std::string Access::describe() const {
  return fmt::format("{} that {} {}", name, user, writes ? "writes" : "reads");
}

Access access_to(const Place& place, bool writes, std::string user) {
  Access access = whole(*place.memory, fmt::format("a buffer of {} bytes", place.memory->size()),
                        writes, std::move(user));
  access.memory = place.memory;
  access.offset = place.offset;
  return access;
}

Access access_to(const Image& image, bool writes, std::string user) {
  if (image.place.memory) return access_to(image.place, writes, std::move(user));
  Access access = whole(*image.resource, "a texture", writes, std::move(user));
  access.offset = image.texture.texels().byte_offset();
  return access;
}

void Pass::add(std::vector<Access> command, std::size_t step) {
  const std::size_t first = accesses.size();
  for (Access& access : command) {
    const auto other = std::ranges::find_if(
        unordered_, [&](std::size_t each) { return accesses[each].conflicts_with(access); });
    if (other != unordered_.end()) {
      report_conflict(accesses[*other], access, "no barrier between them in a concurrent encoder");
    }
    declare(std::move(access), step);
  }
  for (std::size_t each = first; is_concurrent_ && each < accesses.size(); ++each) {
    unordered_.push_back(each);
  }
}

void Pass::declare(Access access, std::size_t step) {
  if (access.memory) {
    const std::lock_guard lock(mirror_mutex());
    access.memory->host_accesses.note_binding(access.offset);
  }
  access.step = step;
  accesses.push_back(std::move(access));
}

void Pass::add_barrier(const std::function<bool(const Access&)>& covers) {
  std::erase_if(unordered_, [&](std::size_t each) { return covers(accesses[each]); });
}

void PassOrder::add(const Pass& pass, std::shared_ptr<const Flight> flight) {
  std::erase_if(entries_, [](const Entry& entry) { return entry.flight->is_over(); });
  const std::uint64_t oldest = entries_.empty() ? 0 : entries_.front().number;
  std::set<std::uint64_t> followed;
  for (const auto& earlier : std::views::reverse(entries_)) {
    if (followed.contains(earlier.number)) continue;
    if (pass.follows_everything || earlier.pass.follows_everything ||
        has_tracked_dependency(earlier.pass, pass) ||
        std::ranges::find_first_of(earlier.pass.updated_fences, pass.awaited_fences) !=
            earlier.pass.updated_fences.end()) {
      followed.insert(earlier.number);
      followed.insert(earlier.followed.lower_bound(oldest), earlier.followed.end());
    } else {
      check_unordered(earlier.pass, pass);
    }
  }
  entries_.push_back({++count_, pass, std::move(flight), std::move(followed)});
  // An entry outlasts its command buffer, and must not keep buffers alive.
  for (Access& access : entries_.back().pass.accesses) access.memory.reset();
}

}  // namespace ingot::sdk
