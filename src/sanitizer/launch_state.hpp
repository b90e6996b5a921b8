#pragma once

#include <deque>
#include <vector>

#include "sanitizer/checked_kernel.hpp"
#include "sanitizer/device_shadow.hpp"

namespace ingot::sanitizer {

/// A variable as one launch has it. Those of the kernel are followed by the indirect buffers.
struct LaunchVariable {
  KernelVariable declared;
  protocol::Usage usage;
  bool hosted = false;
  BoundMemory memory = {};  ///< For a buffer that is bound.
  const DeviceShadow* shadow = nullptr;
  bool overlaps = false;  ///< Another buffer of the launch.
};

/// What the cores that run a launch share.
struct LaunchState {
  LaunchState(const protocol::Checks& kernel_checks, const CheckedLaunch& launch);

  const protocol::Checks& checks;
  const protocol::Geometry geometry;
  const StampFormat format;
  std::vector<LaunchVariable> variables;
  backend::cpu::Pages published;  ///< For `Ordering`.
  // Once all the cores that have started wait for other threads, none of those can be running.
  mutable std::atomic<int> started_cores = 0;
  mutable std::atomic<int> spinning_cores = 0;
  mutable std::atomic<bool> is_abandoned = false;

 private:
  void add_shadows();

  NarrowStamps codes_{format, backend::threadgroup_count(geometry),
                      geometry.threadgroup[0] * geometry.threadgroup[1] * geometry.threadgroup[2]};
  std::deque<DeviceShadow> shadows_;
};

}  // namespace ingot::sanitizer
