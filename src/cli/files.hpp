#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace ingot::cli {

/// Throws `limit_exceeded` for more text than a source may have.
std::string read_file(const std::filesystem::path& path);

/// Creates or replaces a file. If this throws, a file that was there is as it was.
void replace_file(const std::filesystem::path& path, std::string_view contents);

/// Throws `WrongUsage` if that option's output, which may be empty, is one of those files.
void refuse_overwriting(std::string_view option, const std::filesystem::path& output,
                        const std::vector<std::filesystem::path>& files);

}  // namespace ingot::cli
