#pragma once

#include <functional>

#include "backends/backend.hpp"
#include "backends/cpu/stopper.hpp"

namespace ingot::backend::cpu {

/// Code that its own host runs, as the sanitizer does checked code.
class HostedKernel : public Kernel {
 public:
  HostedKernel() { is_hosted = true; }

  /// What the queue is to call in the launch's turn.
  [[nodiscard]] virtual std::function<void(Stopper&)> prepare(const Launch& launch) const = 0;
};

}  // namespace ingot::backend::cpu
