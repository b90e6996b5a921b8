#include "sdk/xcrun/options.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <regex>

#include "support/fail.hpp"

namespace ingot::sdk {
namespace {

using detail::fail;

/// These ask for warnings, debug information, an optimization or a system's version.
bool changes_no_result(const std::string& option) {
  static const std::regex known(R"(-[WOgfm].*|-(P|C|CC|v|pedantic|-target=.*))");
  return std::regex_match(option, known);
}

LanguageVersion language_named(const std::string& name) {
  static const std::regex standard(R"((?:macos-|ios-|osx-)?metal([1-4])\.\d)");
  std::smatch match;
  if (!std::regex_match(name, match, standard)) {
    fail(ErrorKind::invalid_argument, "-std={} names no version of Metal", name);
  }
  return match[1] == "4" ? LanguageVersion::metal_4_0 : LanguageVersion::metal_3_2;
}

}  // namespace

MetalOptions parse_metal_options(std::span<const std::string> arguments) {
  MetalOptions options;
  bool wants_depfile = false;
  bool wants_precise_functions = false;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const std::string& word = arguments[at];
    // A value is joined to its option, or is the next word.
    const auto value_of = [&](std::string_view option) -> std::optional<std::string> {
      if (!word.starts_with(option)) return std::nullopt;
      if (word != option) return word.substr(option.size());
      if (++at == arguments.size()) fail(ErrorKind::invalid_argument, "{} needs a value", word);
      return arguments[at];
    };
    if (word == "-" || !word.starts_with('-')) {
      options.inputs.push_back(word);
    } else if (word == "-c") {
      options.compiles_only = true;
    } else if (word == "-E") {
      options.preprocesses_only = true;
    } else if (word == "-H") {
      options.lists_headers = true;
    } else if (word == "-w") {
      options.hides_warnings = true;
    } else if (word == "--version") {
      options.shows_version = true;
    } else if (word == "-MD" || word == "-MMD") {
      wants_depfile = true;
    } else if (word == "-ffast-math" || word == "-fmetal-math-mode=fast") {
      options.library.math = MathMode::fast;
    } else if (word == "-fno-fast-math" || word == "-fmetal-math-mode=safe") {
      options.library.math = MathMode::safe;
    } else if (word == "-fmetal-math-mode=relaxed") {
      options.library.math = MathMode::relaxed;
    } else if (const auto functions = value_of("-fmetal-math-fp32-functions=")) {
      wants_precise_functions = functions == "precise";
    } else if (const auto standard = value_of("-std=")) {
      options.library.language = language_named(*standard);
    } else if (const auto output = value_of("-o")) {
      options.output = *output;
    } else if (const auto define = value_of("-D")) {
      options.library.defines.push_back(*define);
    } else if (const auto name = value_of("-U")) {
      std::erase_if(options.library.defines, [&](const std::string& each) {
        return each.substr(0, each.find('=')) == *name;
      });
    } else if (const auto folder = value_of(word.starts_with("-I")        ? "-I"
                                            : word.starts_with("-iquote") ? "-iquote"
                                                                          : "-isystem")) {
      options.library.include_directories.emplace_back(*folder);
    } else if (const auto header = value_of("-include")) {
      options.forced_includes.push_back(*header);
    } else if (const auto depfile = value_of("-MF")) {
      options.depfile = *depfile;
    } else if (const auto language = value_of("-x")) {
      options.takes_all_as_source = language == "metal";
    } else if (!value_of("-target") && !value_of("-isysroot") && !value_of("-arch") &&
               !value_of("-MT") && !changes_no_result(word)) {
      fail(ErrorKind::invalid_argument, "the option {} is unsupported", word);
    }
  }
  if (wants_precise_functions) options.library.math = MathMode::safe;
  if (wants_depfile && options.depfile.empty() && !options.inputs.empty()) {
    options.depfile =
        std::filesystem::path(options.output.empty() ? options.inputs[0] : options.output)
            .replace_extension(".d");
  }
  return options;
}

}  // namespace ingot::sdk
