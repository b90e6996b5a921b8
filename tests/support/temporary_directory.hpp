#pragma once

#include <filesystem>
#include <string_view>

namespace ingot::test {

/// A fresh directory that is removed, with its contents, at the end of its scope.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Creates or replaces a file, and the directories above it, and returns its full path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view text);

 private:
  std::filesystem::path path_;
};

}  // namespace ingot::test
