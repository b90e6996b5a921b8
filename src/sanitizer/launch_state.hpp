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
};

/// What the cores that run a launch share.
struct LaunchState {
  LaunchState(const protocol::Checks& kernel_checks, const CheckedLaunch& launch);

  const protocol::Checks& checks;
  const protocol::Geometry geometry;
  const StampFormat format;
  std::vector<LaunchVariable> variables;
  backend::cpu::Pages published;  ///< For `Ordering`.

 private:
  void add_shadows();

  std::deque<DeviceShadow> shadows_;
};

}  // namespace ingot::sanitizer
