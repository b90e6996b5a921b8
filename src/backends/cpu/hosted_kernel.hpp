#pragma once

#include <functional>

#include "backends/backend.hpp"

namespace ingot::backend::cpu {

/// Code that its own host runs, as the sanitizer does checked code. Its launches have an observer.
class HostedKernel : public Kernel {
 public:
  /// What the queue is to call in the launch's turn.
  [[nodiscard]] virtual std::function<void()> prepare(const Launch& launch) const = 0;
};

}  // namespace ingot::backend::cpu
