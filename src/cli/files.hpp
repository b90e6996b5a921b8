#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ingot::cli {

/// Throws `limit_exceeded` for more text than a source may have.
std::string read_file(const std::filesystem::path& path);

/// Creates or replaces a file. If this throws, a file that was there is as it was.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace ingot::cli
