#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "backends/backend.hpp"
#include "ingot/device.hpp"
#include "runtime/allocator.hpp"
#include "runtime/loans.hpp"
#include "runtime/timeline.hpp"
#include "runtime/uses.hpp"
#include "support/fork.hpp"
#include "support/lazy.hpp"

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
  const protocol::Architecture architecture;

  [[nodiscard]] backend::Device& backend() const { return *backend_; }
  Allocator& allocator() { return allocator_; }
  Loans& loans() { return loans_; }
  /// Lets go of what was held for work or graphs that have ended. The caller holds no lock of the
  /// runtime's.
  void settle() noexcept;

  Timeline& open_timeline(std::unique_ptr<backend::Queue> queue);
  void close_timeline(Timeline& timeline) noexcept;
  /// Stands for the work of other libraries. Null if theirs is finished when their calls return.
  Timeline* outside_timeline();

  /// Unloads `kernel` once its launches have finished, without waiting for them.
  void retire(std::unique_ptr<LoadedKernel> kernel) noexcept;

 private:
  std::unique_ptr<backend::Device> backend_;
  Allocator allocator_;
  Loans loans_;
  Lazy<Timeline*> outside_;

  ForkSafeMutex mutex_;
  std::deque<Timeline> timelines_;
  std::vector<Timeline*> closed_timelines_;
  std::vector<std::unique_ptr<LoadedKernel>> retired_kernels_;
};

}  // namespace ingot::detail
