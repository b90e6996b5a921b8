#include "kernels/cache/include_search.hpp"

#include <algorithm>
#include <filesystem>

#include "support/files.hpp"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

bool is_unchanged(const protocol::Files::value_type& include) {
  const auto& [path, text] = include;
  // Only a regular file has a size, so what has become a pipe or huge is not read.
  std::error_code error;
  return fs::file_size(path, error) == text.size() && read_file(path) == text;
}

bool has_same_answer(const protocol::Probes::value_type& probe) {
  const auto& [path, kind] = probe;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) return kind == protocol::PathKind::missing;
  return kind ==
         (fs::is_directory(status) ? protocol::PathKind::directory : protocol::PathKind::file);
}

}  // namespace

bool matches_disk(const protocol::Response& response) {
  return std::ranges::all_of(response.probes, has_same_answer) &&
         std::ranges::all_of(response.includes, is_unchanged);
}

}  // namespace ingot::detail
