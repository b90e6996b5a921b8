#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace ingot::detail {

/// A regular file, mapped for reading. It stays the same file if its name is given to another.
class MappedFile {
 public:
  /// Throws `io`.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  /// The path, for messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view text() const { return {static_cast<const char*>(data_), size_}; }

  /// Throws `invalid_tensor_file` if the file has shrunk, since touching a page beyond its end
  /// would kill the process.
  [[nodiscard]] std::span<const std::byte> bytes(std::size_t offset, std::size_t count) const;

  /// Stops the mapped pages from counting as the process's memory. They stay readable.
  void release_pages() const;

 private:
  [[nodiscard]] std::size_t current_size() const;

  std::string name_;
  File file_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ingot::detail
