#include "kernels/cache/compiler_build.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "support/digest.hpp"
#include "support/files.hpp"
#include "support/lazy.hpp"
#include "support/memo.hpp"
#include "support/platform.hpp"

namespace ingot::detail {
namespace {

namespace fs = std::filesystem;

std::string with_standard_library(const fs::path& binary, std::string identity) {
  std::vector<std::string> headers;
  std::error_code error;
  const fs::path library = (binary / "../../../share/ingot/metal").lexically_normal();
  for (fs::recursive_directory_iterator file(library, error), end; file != end;
       file.increment(error)) {
    if (!file->is_regular_file(error)) continue;
    headers.push_back(file->path().string().substr(library.native().size() + 1));
  }
  std::ranges::sort(headers);
  for (const std::string& name : headers) {
    identity = digest_parts({identity, name, read_file(library / name).value_or("")});
  }
  return identity;
}

}  // namespace

std::optional<std::string> compiler_identity(const fs::path& compiler) {
  std::error_code error;
  const fs::path binary = fs::canonical(compiler, error);
  struct stat status{};
  if (error || stat(binary.c_str(), &status) != 0) return std::nullopt;
  // Reading the binary would take longer than the rest of a warm start. The headers are small, and
  // are installed with it, so a process reads them once for each binary.
  const std::timespec modified = modification_time(status);
  const std::string identity = fmt::format("{} {} {}.{}", binary.string(), status.st_size,
                                           modified.tv_sec, modified.tv_nsec);
  auto& builds = process_wide([] { return Memo<std::string, std::string>(); });
  return builds.get(identity, [&] { return with_standard_library(binary, identity); });
}

}  // namespace ingot::detail
