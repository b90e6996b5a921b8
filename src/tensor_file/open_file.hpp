#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "support/files.hpp"

namespace ingot::detail {

/// A regular file, open for reading by any thread. It stays the same file if its name is given to
/// another. It is not mapped, since then truncating it, or a disk's error, would kill the process.
class OpenFile {
 public:
  /// Throws `io`.
  explicit OpenFile(const std::filesystem::path& path);

  /// The path, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// As it was when the file was opened.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Throws `invalid_tensor_file` if the file has shrunk, or `io`.
  void read(std::size_t offset, std::span<std::byte> destination) const;
  /// Likewise, but stops at `size()`.
  [[nodiscard]] std::string text(std::size_t offset, std::size_t count) const;

 private:
  [[nodiscard]] std::size_t current_size() const;

  std::string name_;
  File file_;
  std::size_t size_ = 0;
};

}  // namespace ingot::detail
