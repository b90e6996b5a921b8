#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ingot::cli {

std::string read_file(const std::filesystem::path& path);

/// Creates or replaces a file. If this throws, a file that was there is as it was.
void replace_file(const std::filesystem::path& path, std::string_view contents);

}  // namespace ingot::cli
