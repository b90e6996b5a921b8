#include "cli/files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/commands.hpp"
#include "ingot/error.hpp"
#include "protocol/limits.hpp"
#include "support/input_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

using detail::File;

void check_errno(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

File open(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode));
  check_errno(file != nullptr);
  return file;
}

void write_and_close(File file, std::string_view contents) {
  check_errno(std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size());
  check_errno(std::fclose(file.release()) == 0);
}

void write_beside_and_rename(const fs::path& path, std::string_view contents) {
  const fs::path temporary = path.parent_path() / fmt::format(".ingot-{}.tmp", getpid());
  File file = open(temporary, "wbx");
  try {
    if (fs::exists(path)) fs::permissions(temporary, fs::status(path).permissions());
    write_and_close(std::move(file), contents);
    fs::rename(temporary, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(temporary, ignored);
    throw;
  }
}

Error io_error(std::string_view action, const fs::path& path, const std::system_error& cause) {
  return {ErrorKind::io,
          fmt::format("cannot {} {}: {}", action, path.string(), cause.code().message())};
}

}  // namespace

std::string read_file(const fs::path& path) {
  return detail::InputFile(path).read_all(protocol::kMaxSourceBytes, "a source");
}

void refuse_overwriting(std::string_view option, const fs::path& output,
                        const std::vector<fs::path>& files) {
  std::error_code ignored;
  if (output.empty() || fs::is_other(output, ignored)) return;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(output, ignored), ignored);
  for (const fs::path& file : files) {
    // Neither need exist yet.
    if (fs::equivalent(output, file, ignored) ||
        (!file.empty() && resolved == fs::weakly_canonical(fs::absolute(file, ignored), ignored))) {
      throw WrongUsage(fmt::format("{} would overwrite {}", option, file.string()));
    }
  }
}

void replace_file(const fs::path& path, std::string_view contents) try {
  if (fs::exists(path) && !fs::is_regular_file(path)) {
    // Renaming would replace a pipe or device instead of writing to it.
    write_and_close(open(path, "wb"), contents);
  } else {
    // Renaming needs only the folder's permission, but a read-only file should stay as it is.
    check_errno(!fs::exists(path) || access(path.c_str(), W_OK) == 0);
    write_beside_and_rename(fs::weakly_canonical(path), contents);
  }
} catch (const std::system_error& cause) {
  throw io_error("write", path, cause);
}

}  // namespace ingot::cli
