#include "kernels/cache/compiler_build.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "support/digest.hpp"
#include "support/files.hpp"

namespace ingot::detail {

namespace fs = std::filesystem;

std::optional<CompilerBuild> inspect_compiler(const fs::path& compiler) {
  std::error_code error;
  const fs::path binary = fs::canonical(compiler, error);
  struct stat status{};
  if (error || stat(binary.c_str(), &status) != 0) return std::nullopt;

  CompilerBuild build;
  const fs::path library = (binary / "../../../share/ingot/metal").lexically_normal();
  for (fs::recursive_directory_iterator file(library, error), end; file != end;
       file.increment(error)) {
    if (!file->is_regular_file(error)) continue;
    build.standard_headers.push_back(file->path().string().substr(library.native().size() + 1));
  }
  std::ranges::sort(build.standard_headers);

  // Reading the binary would take longer than the rest of a warm start; the headers are small.
  build.identity = fmt::format("{} {} {}.{}", binary.string(), status.st_size,
                               status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  for (const std::string& name : build.standard_headers) {
    build.identity = digest_parts({build.identity, name, read_file(library / name).value_or("")});
  }
  return build;
}

}  // namespace ingot::detail
