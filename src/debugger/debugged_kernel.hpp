#pragma once

#include <atomic>

#include "backends/cpu/hosted_kernel.hpp"
#include "debugger/registration.hpp"

namespace ingot::debugger {

/// Code that was compiled for a debugger. It is loaded twice, and only the chosen thread runs the
/// copy that the debugger knows of, so no other stops at a breakpoint.
class DebuggedKernel final : public backend::cpu::HostedKernel {
 public:
  DebuggedKernel(const protocol::Program& program, const protocol::Commentary& commentary);

  [[nodiscard]] std::function<void(backend::cpu::Stopper&)> prepare(
      const backend::Launch& launch) const override;

 private:
  backend::cpu::Image chosen_image_;
  backend::cpu::Image other_image_;
  Registration registration_;
  protocol::Extent chosen_thread_;
  std::size_t binding_count_;
  std::uint32_t globals_bytes_;
  mutable std::atomic_flag has_warned_;
};

}  // namespace ingot::debugger
