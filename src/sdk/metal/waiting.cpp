#include "sdk/metal/waiting.hpp"

#include <dispatch/dispatch.h>

#include <atomic>

namespace ingot::sdk {
namespace {

constinit std::atomic<int> due_handlers = 0;

}  // namespace

void count_due_handlers(int change) { due_handlers += change; }

}  // namespace ingot::sdk

// The parentheses avoid the macro that leads here.
intptr_t ingot_semaphore_wait(dispatch_semaphore_t semaphore, dispatch_time_t timeout) {
  using ingot::sdk::due_handlers;
  bool is_taken = false;
  if (timeout == DISPATCH_TIME_FOREVER && due_handlers != 0) {
    ingot::sdk::spin_for_gpu([&] {
      is_taken = (dispatch_semaphore_wait)(semaphore, DISPATCH_TIME_NOW) == 0;
      return is_taken || due_handlers == 0;
    });
  }
  return is_taken ? 0 : (dispatch_semaphore_wait)(semaphore, timeout);
}
