#include "support/files.hpp"

#include <unistd.h>

#include <array>

namespace ingot::detail {

std::optional<std::string> read_to_end(std::FILE* file) {
  std::string contents;
  std::array<char, 16384> chunk;
  while (std::feof(file) == 0) {
    contents.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file));
    if (std::ferror(file) != 0) return std::nullopt;
  }
  return contents;
}

std::optional<std::string> read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  return file ? read_to_end(file.get()) : std::nullopt;
}

std::string with_process_number(std::string path) {
  const std::size_t at = path.find("%p");
  return at == std::string::npos ? path : path.replace(at, 2, std::to_string(getpid()));
}

}  // namespace ingot::detail
