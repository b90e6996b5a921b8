#include "kernels/cache/include_search.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <string_view>

#include "support/digest.hpp"
#include "support/files.hpp"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

using Names = std::set<std::string>;

/// Each is absolute and ends with a slash.
Names search_directories(const protocol::Source& source, const protocol::Files& includes) {
  const fs::path base = source.working_directory;
  Names directories = {base / fs::path(source.path).parent_path() / ""};
  for (const std::string& directory : source.include_directories) {
    directories.insert(base / directory / "");
  }
  for (const auto& [path, text] : includes) directories.insert(fs::path(path).parent_path() / "");
  return directories;
}

/// Clang appends a name to a directory as it was spelled, so the name is some tail of the path.
void add_tails(std::string_view path, Names& names) {
  for (std::size_t slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    names.emplace(path.substr(slash + 1));
  }
}

/// False if an operand is a macro.
bool add_probed_names(std::string_view text, Names& names) {
  constexpr std::string_view kProbe = "__has_include";
  const auto skip_blanks = [&] {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\\\r\n"), text.size()));
  };
  for (std::size_t at = text.find(kProbe); at != std::string_view::npos; at = text.find(kProbe)) {
    text.remove_prefix(at + kProbe.size());
    if (text.starts_with("_next")) return false;
    skip_blanks();
    if (!text.starts_with('(')) continue;
    text.remove_prefix(1);
    skip_blanks();
    if (!text.starts_with('"') && !text.starts_with('<')) return false;
    names.emplace(text.substr(1, text.find_first_of("\">", 1) - 1));
  }
  return true;
}

}  // namespace

bool are_unchanged(const protocol::Files& includes) {
  return std::ranges::all_of(includes, [](const auto& include) {
    const auto& [path, text] = include;
    // Only a regular file has a size, so what has become a pipe or huge is not read.
    std::error_code error;
    return fs::file_size(path, error) == text.size() && read_file(path) == text;
  });
}

std::optional<std::string> include_search_state(const protocol::Source& source,
                                                const protocol::Files& includes,
                                                const std::vector<std::string>& standard_headers) {
  Names names(standard_headers.begin(), standard_headers.end());
  if (!add_probed_names(source.text, names)) return std::nullopt;
  for (const std::string& define : source.defines) {
    if (!add_probed_names(define, names)) return std::nullopt;
  }
  for (const auto& [path, text] : includes) {
    add_tails(path, names);
    if (!add_probed_names(text, names)) return std::nullopt;
  }

  std::string found;
  for (const std::string& directory : search_directories(source, includes)) {
    for (const std::string& name : names) {
      const std::string path = name.starts_with('/') ? name : directory + name;
      if (access(path.c_str(), F_OK) == 0) found += path + '\0';
    }
  }
  return digest(found);
}

}  // namespace ingot::detail
