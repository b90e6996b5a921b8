// The verb that writes a precompiled library.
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

Precompiled precompile_with_progress(const CompileVerbOptions& compile, const Library& library) {
  Progress progress;
  return precompile(library, {.targets = compile.targets,
                              .kernels = compile.kernels,
                              .constants = {parse_constants(compile.constants, library)},
                              .progress = [&](std::size_t done, std::size_t total) {
                                progress.update(fmt::format("{}: compiled {} of {}",
                                                            compile.source.string(), done, total),
                                                done == total);
                              }});
}

std::string loading_expression(std::string_view bytes) {
  return fmt::format("ingot::Library::from_precompiled(std::as_bytes(std::span<const char>({})))",
                     string_expression(bytes));
}

}  // namespace

int compile_library(const CompileVerbOptions& compile, const LibraryOptions& options) {
  const Library library = Library::from_file(compile.source, options);
  fmt::print(stderr, "{}", library.check());
  const Precompiled result = precompile_with_progress(compile, library);
  for (const std::string& omission : result.omissions) {
    fmt::print(stderr, "ingot: warning: not precompiled: {}\n", omission);
  }

  const auto& [output, embed, depfile] = compile.build;
  if (!depfile.empty()) {
    std::vector<std::filesystem::path> inputs = library.included_files();
    inputs.insert(inputs.begin(), compile.source);
    replace_file(depfile, dependency_rule(output, inputs));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(result.bytes.data()),
                               result.bytes.size());
  replace_file(output, embed.empty()
                           ? bytes
                           : embedding_source("Library", embed, loading_expression(bytes)));
  return kSuccess;
}

}  // namespace ingot::cli
