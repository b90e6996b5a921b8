#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ingot::detail {

/// A compiler and its standard library, as they are on disk now.
struct CompilerBuild {
  std::string identity;                       ///< Changes with either.
  std::vector<std::string> standard_headers;  ///< As an `#include` names them.
};

/// Empty if there is no such file.
std::optional<CompilerBuild> inspect_compiler(const std::filesystem::path& compiler);

}  // namespace ingot::detail
