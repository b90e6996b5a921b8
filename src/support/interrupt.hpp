#pragma once

#include <chrono>

namespace ingot::detail {

bool is_interruptible() noexcept;
/// Throws `interrupted` if the host asks for that.
void check_interrupt();

/// Calls `is_done_within(timeout)` until it returns true.
void wait_interruptibly(const auto& is_done_within) {
  while (!is_done_within(std::chrono::milliseconds(50))) check_interrupt();
}

}  // namespace ingot::detail
