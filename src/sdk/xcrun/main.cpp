// Stands in for `xcrun`, and for the `metal` and `metallib` that it finds on a Mac.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "sdk/xcrun/options.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace ingot::sdk {
namespace {

using detail::fail;

/// The macOS whose Metal the SDK follows.
constexpr std::string_view kSdkVersion = "26.4";

void run(std::span<const std::string> arguments) {
  const std::filesystem::path tools = detail::executable_path().parent_path();
  bool finds_only = false;
  for (; !arguments.empty() && arguments[0].starts_with('-'); arguments = arguments.subspan(1)) {
    // Each option may have one dash or two.
    const std::string option = arguments[0].substr(arguments[0].starts_with("--") ? 2 : 1);
    if (option == "show-sdk-version") return fmt::print("{}\n", kSdkVersion);
    if (option == "show-sdk-path") return fmt::print("{}\n", tools.parent_path().string());
    if (option == "find" || option == "f") {
      finds_only = true;
    } else if ((option == "sdk" || option == "toolchain") && arguments.size() > 1) {
      arguments = arguments.subspan(1);
    } else if (option != "run" && option != "r") {
      fail(ErrorKind::invalid_argument, "the option {} is unsupported", arguments[0]);
    }
  }
  if (arguments.empty())
    fail(ErrorKind::invalid_argument, "usage: xcrun [-sdk NAME] [--find] TOOL [ARGUMENT]...");
  const std::filesystem::path tool = tools / arguments[0];
  if (!std::filesystem::exists(tool)) {
    fail(ErrorKind::invalid_argument,
         "'{}' is unsupported: the SDK has metal, metallib, clang and clang++", arguments[0]);
  }
  if (finds_only) return fmt::print("{}\n", tool.string());
  if (arguments[0] == "metal" || arguments[0] == "metallib")
    return run_metal(parse_metal_options(arguments.subspan(1)));
  std::vector<char*> words;
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  execv(tool.c_str(), words.data());
  fail(ErrorKind::io, "cannot run {}: {}", tool.string(), std::strerror(errno));
}

}  // namespace
}  // namespace ingot::sdk

int main(int argc, char** argv) try {
  ingot::sdk::run(std::vector<std::string>(argv + 1, argv + argc));
  return EXIT_SUCCESS;
} catch (const std::exception& failure) {
  fmt::print(stderr, "xcrun: error: {}\n", failure.what());
  return EXIT_FAILURE;
}
