#include "cli/build_files.hpp"

#include <fmt/format.h>

#include <iterator>

#include "cli/files.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

std::string escape_for_make(const fs::path& path) {
  std::string escaped;
  for (const char character : path.string()) {
    if (character == ' ' || character == '#') escaped += '\\';
    if (character == '$') escaped += '$';
    escaped += character;
  }
  return escaped;
}

}  // namespace

// C++ compilers read a string literal far faster than a list of numbers.
std::string string_expression(std::string_view bytes) {
  constexpr std::size_t kBytesPerLine = 64;
  std::string literal;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i % kBytesPerLine == 0) literal += "\"\n    \"";
    fmt::format_to(std::back_inserter(literal), "\\{:o}", static_cast<unsigned char>(bytes[i]));
  }
  return fmt::format("std::string_view(\"{}\", {})", literal, bytes.size());
}

std::string embedding_source(std::string_view type, std::string_view function,
                             std::string_view expression) {
  return fmt::format(R"(// Written by ingot.
#include <ingot/ingot.hpp>

#pragma GCC diagnostic ignored "-Woverlength-strings"

ingot::{0} {1}();

ingot::{0} {1}() {{
  static const ingot::{0} embedded = {2};
  return embedded;
}}
)",
                     type, function, expression);
}

std::string dependency_rule(const fs::path& output, const std::vector<fs::path>& inputs) {
  std::string rule = escape_for_make(fs::absolute(output)) + ':';
  for (const fs::path& input : inputs) rule += " \\\n  " + escape_for_make(fs::absolute(input));
  return rule + '\n';
}

void check_outputs(const BuildOutputs& build, std::vector<fs::path> inputs) {
  refuse_overwriting("--output", build.output, inputs);
  inputs.push_back(build.output);
  refuse_overwriting("--depfile", build.depfile, inputs);
}

}  // namespace ingot::cli
