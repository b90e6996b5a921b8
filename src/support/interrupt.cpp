#include "support/interrupt.hpp"

#include <atomic>

#include "ingot/error.hpp"
#include "ingot/interrupt.hpp"

namespace ingot {
namespace {

std::atomic<bool (*)() noexcept> host_check = nullptr;

}  // namespace

void set_interrupt_check(bool (*check)() noexcept) noexcept { host_check.store(check); }

bool detail::is_interruptible() noexcept { return host_check.load() != nullptr; }

void detail::check_interrupt() {
  if (const auto check = host_check.load(); check != nullptr && check()) {
    throw Error(ErrorKind::interrupted, "the wait was interrupted");
  }
}

}  // namespace ingot
