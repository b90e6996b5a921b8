#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "ingot/device.hpp"
#include "runtime/allocator.hpp"
#include "runtime/timeline.hpp"
#include "runtime/uses.hpp"

namespace ingot::detail {

struct LoadedKernel {
  std::unique_ptr<backend::Kernel> code;
  Uses uses;
};

/// It is never destroyed, so handles in static variables, and work in flight at exit, stay safe.
class DeviceState {
 public:
  DeviceState(DeviceKind kind, int index, std::unique_ptr<backend::Device> device);

  const DeviceKind kind;
  const int index;
  const std::string name;
  const std::string description;

  [[nodiscard]] backend::Device& backend() const { return *backend_; }
  Allocator& allocator() { return allocator_; }

  Timeline& open_timeline();
  void close_timeline(Timeline& timeline) noexcept;

  /// Unloads `kernel` once its launches have finished, without waiting for them.
  void retire(std::unique_ptr<LoadedKernel> kernel) noexcept;

 private:
  std::unique_ptr<backend::Device> backend_;
  Allocator allocator_;

  std::mutex mutex_;
  std::deque<Timeline> timelines_;
  std::vector<Timeline*> closed_timelines_;
  std::vector<std::unique_ptr<LoadedKernel>> retired_kernels_;
};

}  // namespace ingot::detail
