#include "ingot/device.hpp"

#include <fmt/format.h>

#include <atomic>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "backends/cpu/device.hpp"
#include "backends/cuda/device.hpp"
#include "backends/cuda/vendor_libraries.hpp"
#include "backends/metal/device.hpp"
#include "debugger/choice.hpp"
#include "ingot/stream.hpp"
#include "runtime/device_state.hpp"
#include "runtime/stream_state.hpp"
#include "sanitizer/environment.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"

namespace ingot {
namespace {

using detail::Access;
using detail::DeviceState;
using detail::fail;

struct GpuEntry {
  DeviceStatus status;
  DeviceState* state = nullptr;  ///< Null if no hardware was found.
};

std::vector<GpuEntry> find_gpus() {
  try {
    std::vector<GpuEntry> entries;
    std::vector<backend::Gpu> found = backend::metal::find_gpus();
    if (found.empty()) found = backend::cuda::find_gpus();
    for (backend::Gpu& gpu : found) {
      const int index = static_cast<int>(entries.size());
      auto* state = new DeviceState(DeviceKind::gpu, index, std::move(gpu.device));
      entries.push_back(
          {{state->name, state->description, gpu.problem.empty(), gpu.problem}, state});
    }
    return entries;
  } catch (const Error& error) {
    return {{{"gpu:0", "", false, error.what()}}};
  }
}

/// Never empty: with no GPU, the one entry says why.
const std::vector<GpuEntry>& gpus() {
  return detail::process_wide([] { return find_gpus(); });
}

/// Null for a stream that does not sanitize.
std::shared_ptr<sanitizer::FindingLog> log_for(const Device& device, const StreamOptions& options) {
  using sanitizer::FindingLog;
  if (options.sanitize) {
    if (device.kind() != DeviceKind::cpu) {
      fail(ErrorKind::invalid_argument, "the sanitizer runs on the CPU, not on {}", device.name());
    }
    return std::make_shared<FindingLog>(
        sanitizer::Suppressions::from_file(options.suppressions),
        options.throws_findings ? FindingLog::Delivery::thrown : FindingLog::Delivery::kept);
  }
  if (!sanitizer::is_requested_by_environment()) return nullptr;
  if (device.kind() == DeviceKind::cpu) return sanitizer::environment_log();
  static constinit std::atomic_flag has_warned;
  if (!has_warned.test_and_set()) {
    std::fputs("ingot: warning: INGOT_SANITIZE does not check streams on a GPU\n", stderr);
  }
  return nullptr;
}

}  // namespace

Device Device::cpu() {
  return Device(&detail::process_wide(
      [] { return DeviceState(DeviceKind::cpu, 0, backend::cpu::open_device()); }));
}

Device Device::gpu(int index) {
  const std::vector<GpuEntry>& entries = gpus();
  const bool listed = index >= 0 && std::cmp_less(index, entries.size());
  if (!listed && entries.front().state != nullptr) {
    fail(ErrorKind::device_unavailable, "gpu:{} is not available: this machine has {} GPU{}", index,
         entries.size(), entries.size() == 1 ? "" : "s");
  }
  const GpuEntry& entry = entries[listed ? index : 0];
  if (!entry.status.available) {
    fail(ErrorKind::device_unavailable, "gpu:{} is not available: {}", index, entry.status.reason);
  }
  return Device(entry.state);
}

Device Device::best() {
  if (sanitizer::is_requested_by_environment() || debugger::is_requested()) return cpu();
  if (const char* name = std::getenv("INGOT_DEVICE"); name != nullptr && *name != '\0') {
    return from_name(name);
  }
  const std::vector<Device> devices = all();
  return devices[devices.size() > 1 ? 1 : 0];
}

Device Device::from_name(std::string_view name) {
  constexpr std::string_view kGpuPrefix = "gpu:";
  if (name == "cpu") return cpu();
  if (name == "gpu") return gpu();
  if (name.starts_with(kGpuPrefix)) {
    const std::string_view digits = name.substr(kGpuPrefix.size());
    int index = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), index);
    if (error == std::errc() && end == digits.data() + digits.size() && index >= 0) {
      return gpu(index);
    }
  }
  fail(ErrorKind::invalid_argument, "'{}' names no device: expected cpu, gpu or gpu:N", name);
}

std::vector<Device> Device::all() {
  std::vector<Device> devices = {cpu()};
  for (const GpuEntry& entry : gpus()) {
    if (entry.status.available) devices.push_back(Device(entry.state));
  }
  return devices;
}

DeviceKind Device::kind() const noexcept { return state_->kind; }
int Device::index() const noexcept { return state_->index; }
const std::string& Device::name() const noexcept { return state_->name; }
const std::string& Device::description() const noexcept { return state_->description; }

Stream Device::new_stream() const { return new_stream({}); }

Stream Device::new_stream(const StreamOptions& options) const {
  std::shared_ptr<sanitizer::FindingLog> findings = log_for(*this, options);
  auto stream = std::make_shared<detail::StreamState>(*state_, state_->backend().new_queue());
  stream->findings = std::move(findings);
  return Access::wrap<Stream>(std::move(stream));
}

Stream Device::adopt_stream(std::uintptr_t native_handle) const {
  std::unique_ptr<backend::Queue> queue = state_->backend().adopt_queue(native_handle);
  if (!queue) fail(ErrorKind::invalid_argument, "{} has no CUDA streams to adopt", name());
  auto stream = std::make_shared<detail::StreamState>(*state_, std::move(queue));
  stream->findings = log_for(*this, {});
  stream->timeline.expose();
  return Access::wrap<Stream>(std::move(stream));
}

MemoryStats Device::memory_stats() const {
  state_->backend().release_destroyed_graphs();
  return state_->allocator().stats();
}

void Device::set_memory_limit(std::size_t bytes) const { state_->allocator().set_limit(bytes); }
bool Device::set_wired_limit(std::size_t bytes) const {
  return state_->backend().set_wired_limit(bytes);
}
void Device::reset_peak_memory() const { state_->allocator().reset_peak(); }

void Device::clear_cache() const {
  state_->backend().release_destroyed_graphs();
  state_->allocator().clear_cache();
}

void prefer_vendor_libraries_in(std::vector<std::filesystem::path> folders) {
  backend::cuda::prefer_folders(std::move(folders));
}

std::vector<DeviceStatus> list_devices() {
  const Device cpu = Device::cpu();
  std::vector<DeviceStatus> statuses = {{cpu.name(), cpu.description(), true, ""}};
  for (const GpuEntry& entry : gpus()) statuses.push_back(entry.status);
  return statuses;
}

}  // namespace ingot
