#include "backends/cuda/vendor_libraries.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>
#include <sstream>
#include <string>
#include <utility>

#include "support/lazy.hpp"

namespace ingot::backend::cuda {
namespace {

namespace fs = std::filesystem;

struct Preferences {
  detail::ForkSafeMutex mutex;
  std::vector<fs::path> folders;
};

Preferences& preferences() {
  return detail::process_wide([] { return Preferences(); });
}

std::optional<fs::path> preferred_copy(const char* name) {
  std::vector<fs::path> folders;
  const char* setting = std::getenv("INGOT_VENDOR_PATH");
  std::istringstream listed(setting == nullptr ? "" : setting);
  for (std::string folder; std::getline(listed, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  {
    const std::lock_guard lock(preferences().mutex);
    folders.insert(folders.end(), preferences().folders.begin(), preferences().folders.end());
  }
  for (const fs::path& folder : folders) {
    if (std::error_code ignored; fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

void prefer_folders(std::vector<fs::path> folders) {
  const std::lock_guard lock(preferences().mutex);
  preferences().folders = std::move(folders);
}

void* open_vendor_library(const char* name) {
  constexpr int kFlags = RTLD_NOW | RTLD_LOCAL;
  const detail::ForkDelay delay;
  if (void* loaded = dlopen(name, kFlags | RTLD_NOLOAD)) return loaded;
  return dlopen(preferred_copy(name).value_or(name).c_str(), kFlags);
}

void preload_preferred(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (preferred_copy(name)) open_vendor_library(name);
  }
}

}  // namespace ingot::backend::cuda
