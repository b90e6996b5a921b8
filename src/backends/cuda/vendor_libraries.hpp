// Finds NVIDIA's libraries. A process holds one library of each name, so the copy that Ingot loads
// is also the one that PyTorch would get later, and has to be the one that it was installed with.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <vector>

namespace ingot::backend::cuda {

void prefer_folders(std::vector<std::filesystem::path> folders);

/// The copy that is loaded already, or else the first in a preferred folder. The system's is taken
/// only if no such folder has one. Null if that copy does not load.
void* open_vendor_library(const char* name);

/// Loads the preferred copies of libraries that `open_vendor_library` would not see, because
/// another library loads them by name.
void preload_preferred(std::initializer_list<const char*> names);

}  // namespace ingot::backend::cuda
