#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "support/files.hpp"

namespace ingot::detail {

/// A file that the user named. It may be a pipe or a device that never ends, so each read has a
/// bound. Failures throw `io`.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// Fewer bytes only at the end of the file. Memory grows with what arrives, not with `count`.
  std::string read(std::size_t count);

  /// The whole file, of which `start` has been read. Throws `limit_exceeded` if it is longer than
  /// `limit`, which is a whole number of mebibytes and applies to `what`.
  std::string read_all(std::size_t limit, std::string_view what, std::string start = {});

 private:
  void await_writer();
  void append(std::string& bytes, std::size_t count);
  [[noreturn]] void refuse(std::string_view reason) const;
  void check_errno(bool succeeded) const;

  std::string name_;
  File file_;
  std::size_t known_size_ = 0;  ///< 0 unless the file is a regular one.
};

}  // namespace ingot::detail
