#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace ingot::detail {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

/// These leave the reason for a failure in `errno`.
std::optional<std::string> read_to_end(std::FILE* file);
std::optional<std::string> read_file(const std::filesystem::path& path);

/// Puts the number of this process in place of a `%p`.
std::string with_process_number(std::string path);

}  // namespace ingot::detail
