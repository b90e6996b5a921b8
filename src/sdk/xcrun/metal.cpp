#include <fmt/format.h>

#include <cstdio>
#include <map>

#include "cli/build_files.hpp"
#include "cli/files.hpp"
#include "ingot/ingot.hpp"
#include "sdk/metal/container.hpp"
#include "sdk/xcrun/options.hpp"
#include "support/fail.hpp"
#include "support/input_file.hpp"

namespace ingot::sdk {
namespace {

namespace fs = std::filesystem;
using detail::fail;

std::string read_input(const std::string& name) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 30;
  return detail::InputFile(name == "-" ? "/dev/stdin" : name).read_all(kMostBytes, "an input");
}

void write_output(const std::string& name, std::string_view bytes) {
  if (name != "-") return cli::replace_file(name, bytes);
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() ||
      std::fflush(stdout) != 0) {
    fail(ErrorKind::io, "cannot write to standard output");
  }
}

struct Source {
  Source(const MetalOptions& given, const std::string& name, const std::string& bytes)
      : options(given.library) {
    options.name = name == "-" ? "<stdin>" : name;
    for (const std::string& header : given.forced_includes) {
      const std::string path = fs::exists(header) ? fs::absolute(header).string() : header;
      if (path.find_first_of("\"\n\r") != std::string::npos) {
        fail(ErrorKind::invalid_argument,
             "-include cannot take a name with a quote or a line break");
      }
      text += fmt::format("#include \"{}\"\n#line 1\n", path);
    }
    // A byte order mark is one only at the very start.
    text +=
        std::string_view(bytes).substr(!text.empty() && bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0);
    if (text.empty()) text = "\n";
  }

  std::string text;
  LibraryOptions options;
};

void list_headers(const Preprocessed& result) {
  for (const auto& [path, depth] : result.inclusions) {
    fmt::print(stderr, "{} {}\n", std::string(depth, '.'), path.string());
  }
}

/// Checks every kernel, and gives the source with its includes and options.
std::string compile_unit(const MetalOptions& options, const Source& source,
                         std::vector<fs::path>& dependencies) {
  if (options.lists_headers) list_headers(preprocess(source.text, source.options));
  const Library library = Library::from_source(source.text, source.options);
  const std::string& warnings = library.check();
  if (!options.hides_warnings) fmt::print(stderr, "{}", warnings);
  for (const fs::path& path : library.included_files()) dependencies.push_back(path);
  const std::vector<std::byte> bytes = precompile(library, {.targets = {}}).bytes;
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void build(const MetalOptions& options, std::span<const std::string> inputs,
           const std::string& output) {
  std::vector<std::string> units;
  std::vector<fs::path> dependencies;
  std::map<std::string, std::string> definers;
  for (const std::string& input : inputs) {
    const std::string bytes = read_input(input);
    if (input != "-") dependencies.emplace_back(input);
    const std::size_t first = units.size();
    if (options.takes_all_as_source || input.ends_with(".metal")) {
      units.push_back(compile_unit(options, Source(options, input, bytes), dependencies));
    } else {
      for (const std::string_view unit : unpack_units(input, bytes)) units.emplace_back(unit);
    }
    for (const std::string& unit : std::span(units).subspan(first)) {
      const Library library = Library::from_precompiled(std::as_bytes(std::span(unit)));
      for (const std::string& kernel : library.kernel_names()) {
        if (const auto [entry, is_new] = definers.emplace(kernel, input); !is_new) {
          fail(ErrorKind::compile_error, "both {} and {} define the kernel '{}'", entry->second,
               input, kernel);
        }
      }
    }
  }
  if (output != "-") cli::refuse_overwriting("-o", output, dependencies);
  write_output(output, pack_units({units.begin(), units.end()}));
  if (!options.depfile.empty())
    cli::replace_file(options.depfile, cli::dependency_rule(output, dependencies));
}

}  // namespace

void run_metal(const MetalOptions& options) {
  if (options.shows_version)
    return fmt::print("Ingot {}, standing in for Apple's metal\n", version());
  if (options.inputs.empty()) fail(ErrorKind::invalid_argument, "there are no input files");
  if (options.preprocesses_only) {
    std::string text;
    for (const std::string& input : options.inputs) {
      const Source source(options, input, read_input(input));
      const Preprocessed result = preprocess(source.text, source.options);
      if (options.lists_headers) list_headers(result);
      text += result.text;
    }
    if (!options.output.empty())
      cli::refuse_overwriting("-o", options.output, {options.inputs.begin(), options.inputs.end()});
    write_output(options.output.empty() ? "-" : options.output, text);
  } else if (options.compiles_only && options.output.empty()) {
    for (const std::string& input : options.inputs) {
      build(options, {&input, 1}, fs::path(input).filename().replace_extension(".air"));
    }
  } else {
    build(options, options.inputs, options.output.empty() ? "default.metallib" : options.output);
  }
}

}  // namespace ingot::sdk
