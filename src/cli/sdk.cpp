#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include <sstream>

#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "support/platform.hpp"

namespace ingot::cli {

int print_sdk(const SdkOptions& wanted) {
  const std::filesystem::path sdk =
      detail::executable_path().parent_path().parent_path() / "lib/ingot/sdk";
  if (!std::filesystem::exists(sdk / "toolchain.cmake")) {
    throw std::runtime_error(
        "this Ingot has no SDK: a Mac has Apple's, and elsewhere building it needs libdispatch");
  }
  std::vector<std::string> words;
  const auto add_flags = [&](const char* file) {
    constexpr std::string_view kMark = "<SDK>";
    std::istringstream lines(read_file(sdk / file));
    for (std::string flag; std::getline(lines, flag);) {
      if (const std::size_t at = flag.find(kMark); at != std::string::npos) {
        flag.replace(at, kMark.size(), sdk.string());
      }
      // As pkg-config does, for a Makefile or the shell's `eval`.
      words.push_back(
          std::regex_replace(flag, std::regex(R"([\s"'\\$`&|;<>()*?#!\[\]{}])"), R"(\$&)"));
    }
  };
  if (wanted.cflags) add_flags("compile.flags");
  if (wanted.libs) add_flags("link.flags");
  if (wanted.cmake) words.push_back(sdk / "toolchain.cmake");
  if (wanted.bin) words.push_back(sdk / "bin");
  fmt::print("{}\n", fmt::join(words, " "));
  return kSuccess;
}

}  // namespace ingot::cli
