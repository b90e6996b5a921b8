#include "sdk/metal/platform.hpp"

#include <mach/mach_time.h>

#include <cstdio>
#include <cstdlib>

#include "ingot/error.hpp"

namespace ingot::sdk {
namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int chosen_family() {
  const std::string_view name = setting("INGOT_METAL_FAMILY");
  if (name.empty()) return 9;
  for (const int family : {7, 8, 9, 10}) {
    if (name == fmt::format("apple{}", family)) return family;
  }
  throw Error(
      ErrorKind::invalid_argument,
      fmt::format("INGOT_METAL_FAMILY is '{}': expected apple7, apple8, apple9 or apple10", name));
}

Platform* make_platform() {
  // When this library serves Ingot's own Apple back end, the GPU is the one that is being opened.
  const Device device = setting("INGOT_METAL_BACKEND") == "1" ? Device::cpu() : Device::best();
  return new Platform{device, device.new_stream(), chosen_family(),
                      device.kind() != DeviceKind::cpu || validates()};
}

}  // namespace

// Handlers may run while the process exits, so nothing here is ever destroyed.
const Platform& platform() {
  static const Platform* const chosen = make_platform();
  return *chosen;
}

bool validates() {
  static const bool is_on =
      !setting("MTL_DEBUG_LAYER").empty() && setting("MTL_DEBUG_LAYER") != "0";
  return is_on;
}

std::recursive_mutex& mirror_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

void print_problem(std::string_view message) {
  std::fputs(fmt::format("ingot: Metal: {}\n", message).c_str(), stderr);
}

void report_misuse(std::string_view message) {
  const std::string_view mode = setting("MTL_DEBUG_LAYER_ERROR_MODE");
  if (mode == "ignore") return;
  print_problem(fmt::format("validation failed: {}", message));
  if (mode != "nslog") std::abort();
}

void refuse_misuse(std::string_view message) {
  print_problem(fmt::format("failed assertion: {}", message));
  std::abort();
}

double seconds_now() { return static_cast<double>(mach_absolute_time()) * 1e-9; }

}  // namespace ingot::sdk
