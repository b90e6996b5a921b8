// What the environment has chosen for the whole process.
#pragma once

#include <fmt/format.h>

#include <mutex>
#include <string_view>
#include <utility>

#include "ingot/device.hpp"
#include "ingot/stream.hpp"

namespace ingot::sdk {

struct Platform {
  Device device;
  Stream transfers;  ///< For what the host does to a resource itself.
  int apple_family;  ///< As in `MTLGPUFamilyApple9`.
  /// The host has its own copy of a shared buffer: on a GPU, and for validation to watch it.
  bool mirrors;
};

/// The first call throws an `Error` if the environment names a wrong device or family.
const Platform& platform();

/// Whether `MTL_DEBUG_LAYER` is on.
bool validates();

/// Guards every mirror. It is recursive, since a thread that holds it may fault on one.
std::recursive_mutex& mirror_mutex();

void print_problem(std::string_view message);
/// Ends the process, unless `MTL_DEBUG_LAYER_ERROR_MODE` says to go on.
void report_misuse(std::string_view message);
/// For misuse that ends a process on a Mac even without validation.
[[noreturn]] void refuse_misuse(std::string_view message);

/// Reports a broken rule under validation, and returns whether it holds.
template <class... Arguments>
bool expect(bool holds, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!holds && validates()) {
    report_misuse(fmt::format(message, std::forward<Arguments>(arguments)...));
  }
  return holds;
}

/// In the clock of `mach_absolute_time`.
double seconds_now();

}  // namespace ingot::sdk
