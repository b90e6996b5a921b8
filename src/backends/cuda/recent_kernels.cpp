#include "backends/cuda/recent_kernels.hpp"

#include <functional>
#include <mutex>
#include <set>

#include "support/lazy.hpp"

namespace ingot::backend::cuda {
namespace {

struct Registry {
  detail::ForkSafeMutex mutex;
  std::set<std::string, std::less<>> names;
  std::set<const RecentKernels*> streams;
};

Registry& registry() {
  return detail::process_wide([] { return Registry(); });
}

}  // namespace

const char* lasting_name(std::string_view name) {
  const std::lock_guard lock(registry().mutex);
  return registry().names.emplace(name).first->c_str();
}

RecentKernels::RecentKernels() {
  const std::lock_guard lock(registry().mutex);
  registry().streams.insert(this);
}

RecentKernels::~RecentKernels() {
  const std::lock_guard lock(registry().mutex);
  registry().streams.erase(this);
}

void RecentKernels::clear() noexcept {
  for (auto& name : names_) name.store(nullptr, std::memory_order_relaxed);
}

std::string RecentKernels::list_all() {
  std::set<std::string_view> suspects;
  const std::lock_guard lock(registry().mutex);
  for (const RecentKernels* stream : registry().streams) {
    for (const auto& slot : stream->names_) {
      if (const char* name = slot.load(std::memory_order_acquire)) suspects.insert(name);
    }
  }
  std::string list;
  for (const std::string_view name : suspects) {
    list.append(list.empty() ? "'" : ", '").append(name).append("'");
  }
  return list;
}

}  // namespace ingot::backend::cuda
