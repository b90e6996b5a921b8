// The verb that writes a precompiled library.
#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string_view>

#include "cli/build_files.hpp"
#include "cli/commands.hpp"
#include "cli/constants.hpp"
#include "cli/files.hpp"

namespace ingot::cli {
namespace {

using namespace std::chrono_literals;

/// Silent for a short run. A terminal gets one line that changes, and a log a line now and then.
class Progress {
 public:
  explicit Progress(std::string subject) : subject_(std::move(subject)) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (shown_ && terminal_) std::fputc('\n', stderr);
  }

  void update(std::size_t done, std::size_t total) {
    const Clock::time_point now = Clock::now();
    if (now < due_ && !(shown_ && done == total)) return;
    fmt::print(stderr, "{}{}: compiled {} of {}{}", terminal_ ? "\r" : "", subject_, done, total,
               terminal_ ? "" : "\n");
    shown_ = true;
    due_ = now + (terminal_ ? 100ms : 5s);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string subject_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  Clock::time_point due_ = Clock::now() + 1s;
};

Precompiled precompile_with_progress(const CompileOptions& compile, const Library& library) {
  Progress progress(compile.source.string());
  return precompile(library, {.targets = compile.targets,
                              .kernels = compile.kernels,
                              .constants = {parse_constants(compile.constants, library)},
                              .progress = [&](std::size_t done, std::size_t total) {
                                progress.update(done, total);
                              }});
}

std::string loading_expression(std::string_view bytes) {
  return fmt::format("ingot::Library::from_precompiled(std::as_bytes(std::span<const char>({})))",
                     string_expression(bytes));
}

}  // namespace

int compile_library(const CompileOptions& compile, const LibraryOptions& options) {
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
