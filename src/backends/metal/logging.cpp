#include "backends/metal/logging.hpp"

#include <dlfcn.h>

#include <cstdio>

#include "support/lazy.hpp"

namespace ingot::backend::metal {
namespace {

/// Lines beyond this many bytes are dropped until a command buffer has completed.
constexpr std::int64_t kLogBytes = 1 << 20;

void print_line(const GlobalBlock* /*self*/, Id /*subsystem*/, Id /*category*/, LogLevel /*level*/,
                Id message) {
  const Pool pool;
  std::puts(ns::utf8(message));
}

const GlobalBlock& line_printer() {
  static constexpr GlobalBlock::Descriptor kDescriptor;
  return detail::process_wide([] {
    return GlobalBlock{.isa = dlsym(RTLD_DEFAULT, "_NSConcreteGlobalBlock"),
                       .invoke = reinterpret_cast<Implementation>(print_line),
                       .descriptor = &kDescriptor};
  });
}

}  // namespace

Object new_logging_queue(Id device) {
  const Object wanted = create("MTLLogStateDescriptor");
  logging::set_level(wanted, LogLevel::debug);
  logging::set_buffer_bytes(wanted, kLogBytes);
  Id error = nullptr;
  const Object state = device::new_log_state(device, wanted, &error);
  if (state == nullptr) return {};
  logging::add_handler(state, {&line_printer()});
  const Object descriptor = create("MTLCommandQueueDescriptor");
  logging::set_state(descriptor, state);
  return device::new_queue(device, descriptor);
}

}  // namespace ingot::backend::metal
