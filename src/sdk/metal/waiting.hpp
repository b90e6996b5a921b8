// A program that waits for each small command buffer passes its end through three threads. On a GPU
// their wake-ups would take longer than the work, so they spin for a while first.
#pragma once

#include "sdk/metal/platform.hpp"
#include "support/spinning.hpp"

namespace ingot::sdk {

inline bool waits_by_spinning() { return platform().device.kind() == DeviceKind::gpu; }

/// The caller then waits in the usual way.
void spin_for_gpu(const auto& condition) {
  if (waits_by_spinning()) detail::spin_until(condition, detail::kSpinTimeForGpu);
}

/// Counts the command buffers whose completion handlers have yet to return. While there are some,
/// a semaphore is likely to be signalled soon.
void count_due_handlers(int change);

}  // namespace ingot::sdk
