#include "runtime/device_state.hpp"

#include <utility>

namespace ingot::detail {

DeviceState::DeviceState(DeviceKind kind, int index, std::unique_ptr<backend::Device> device)
    : kind(kind),
      index(index),
      name(kind == DeviceKind::cpu ? "cpu" : "gpu:" + std::to_string(index)),
      description(device->description()),
      architecture(device->target().architecture),
      backend_(std::move(device)),
      allocator_(*backend_, name) {}

Timeline& DeviceState::open_timeline(std::unique_ptr<backend::Queue> queue) {
  const std::lock_guard lock(mutex_);
  if (!closed_timelines_.empty() && closed_timelines_.back()->is_inherited()) {
    closed_timelines_.clear();
  }
  if (closed_timelines_.empty()) {
    // Closing must not allocate.
    closed_timelines_.reserve(timelines_.size() + 1);
    closed_timelines_.push_back(&timelines_.emplace_back());
  }
  Timeline& timeline = *closed_timelines_.back();
  closed_timelines_.pop_back();
  timeline.open(std::move(queue));
  return timeline;
}

void DeviceState::close_timeline(Timeline& timeline) noexcept {
  if (timeline.is_inherited()) return;
  timeline.close();
  settle();
  const std::lock_guard lock(mutex_);
  closed_timelines_.push_back(&timeline);
}

void DeviceState::settle() noexcept {
  backend_->release_destroyed_graphs();
  loans_.settle();
}

Timeline* DeviceState::outside_timeline() {
  return outside_.get([&] {
    std::unique_ptr<backend::Queue> queue = backend_->new_outside_queue();
    return queue ? &open_timeline(std::move(queue)) : nullptr;
  });
}

void DeviceState::retire(std::unique_ptr<LoadedKernel> kernel) noexcept {
  try {
    const std::lock_guard lock(mutex_);
    retired_kernels_.emplace_back().swap(kernel);
    std::erase_if(retired_kernels_, [](const auto& retired) { return retired->uses.finished(); });
  } catch (const std::exception&) {
    // The host has no memory in which to list the kernel, so it stays loaded.
    [[maybe_unused]] const LoadedKernel* lost = kernel.release();
  }
}

}  // namespace ingot::detail
