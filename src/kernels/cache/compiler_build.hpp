#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ingot::detail {

/// Text that changes with the compiler or its standard library, as they are on disk now. Empty if
/// there is no such file.
std::optional<std::string> compiler_identity(const std::filesystem::path& compiler);

}  // namespace ingot::detail
