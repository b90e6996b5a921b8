// Includes must still be found, so the folders keep their places in the tree and get numbers for
// names. A name stays if an `#include` may spell it: below a folder that is searched, or where the
// source's own text has it.
#include "kernels/precompiled/portable_source.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

class Renamer {
 public:
  explicit Renamer(const protocol::Source& source) : source_(source) {
    hide(absolute(source.path).parent_path());
    for (const std::string& directory : source.include_directories) hide(absolute(directory));
  }

  [[nodiscard]] fs::path rename(const std::string& path) const {
    fs::path real;
    fs::path renamed;
    for (const fs::path& name : absolute(path)) {
      const auto hidden = hidden_.find(real /= name);
      renamed /= hidden == hidden_.end() ? name : fs::path(hidden->second);
    }
    return renamed;
  }

 private:
  [[nodiscard]] fs::path absolute(const std::string& path) const {
    const fs::path normal = (fs::path(source_.working_directory) / path).lexically_normal();
    return normal.has_filename() ? normal : normal.parent_path();
  }

  /// The folder and all above it.
  void hide(const fs::path& folder) {
    for (fs::path above = folder; above.has_relative_path(); above = above.parent_path()) {
      if (is_spelled(above.filename().string() + "/")) continue;
      hidden_.try_emplace(above, "<" + std::to_string(hidden_.size()) + ">");
    }
  }

  [[nodiscard]] bool is_spelled(const std::string& name) const {
    const auto has_it = [&](const std::string& text) {
      return text.find(name) != std::string::npos;
    };
    return has_it(source_.text) || std::ranges::any_of(source_.defines, has_it) ||
           std::ranges::any_of(source_.includes,
                               [&](const auto& file) { return has_it(file.second); });
  }

  const protocol::Source& source_;
  std::map<fs::path, std::string> hidden_;
};

}  // namespace

protocol::Source without_local_paths(protocol::Source source) {
  const Renamer renamer(source);
  const fs::path main_file = renamer.rename(source.path);
  protocol::Files includes;
  for (const auto& [path, text] : source.includes) includes.emplace(renamer.rename(path), text);
  std::vector<std::string> directories;
  directories.reserve(source.include_directories.size());
  for (const std::string& directory : source.include_directories) {
    directories.push_back(renamer.rename(directory));
  }
  source.includes = std::move(includes);
  source.include_directories = std::move(directories);
  source.working_directory = main_file.parent_path();
  source.path = main_file.filename();
  return source;
}

}  // namespace ingot::detail
