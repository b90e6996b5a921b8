// The verb that writes a precompiled library, or generated code as text.
#include <fmt/format.h>

#include <cstdio>
#include <string_view>

#include "cli/build_files.hpp"
#include "cli/commands.hpp"
#include "cli/constants.hpp"
#include "cli/files.hpp"
#include "cli/progress.hpp"

namespace ingot::cli {
namespace {

std::string loading_expression(std::string_view bytes) {
  return fmt::format("ingot::Library::from_precompiled(std::as_bytes(std::span<const char>({})))",
                     string_expression(bytes));
}

std::string make_library(const CompileVerbOptions& compile, const Library& library,
                         const PrecompileOptions& options) {
  const Precompiled result = precompile(library, options);
  for (const std::string& omission : result.omissions) {
    fmt::print(stderr, "ingot: warning: not precompiled: {}\n", omission);
  }
  const std::string bytes(reinterpret_cast<const char*>(result.bytes.data()), result.bytes.size());
  const std::string& embed = compile.build.embed;
  return embed.empty() ? bytes : embedding_source("Library", embed, loading_expression(bytes));
}

std::string make_output(const CompileVerbOptions& compile, const Library& library) {
  Progress progress;
  const PrecompileOptions options{
      .targets = compile.targets,
      .kernels = compile.kernels,
      .constants = {parse_constants(compile.constants, library)},
      .progress = [&](std::size_t done, std::size_t total) {
        progress.update(fmt::format("{}: compiled {} of {}", library.name(), done, total),
                        done == total);
      }};
  return compile.emit ? generated_code(library, *compile.emit, options)
                      : make_library(compile, library, options);
}

}  // namespace

int compile_library(const CompileVerbOptions& compile, const LibraryOptions& options) {
  const Library library = Library::from_files(compile.sources, options);
  std::vector<std::filesystem::path> inputs = library.included_files();
  inputs.insert(inputs.begin(), compile.sources.front());
  check_outputs(compile.build, inputs);
  fmt::print(stderr, "{}", library.check());
  const std::string contents = make_output(compile, library);
  const auto& [output, embed, depfile] = compile.build;
  if (!depfile.empty()) replace_file(depfile, dependency_rule(output, inputs));
  replace_file(output, contents);
  return kSuccess;
}

}  // namespace ingot::cli
