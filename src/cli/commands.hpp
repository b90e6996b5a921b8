// The verbs of the command line. They report failure by throwing, or else return an exit status.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ingot/ingot.hpp"

namespace ingot::cli {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;
constexpr int kFinding = 3;

/// Ends the program with `kWrongUsage`.
struct WrongUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Each `KEY=VALUE` of an option, in the order given.
using Settings = std::vector<std::pair<std::string, std::string>>;

struct RunOptions {
  std::filesystem::path source;
  std::string kernel;
  std::variant<Threads, Threadgroups> grid = Threads(1);
  Size threadgroup;
  std::map<std::uint32_t, std::filesystem::path> buffers;
  std::map<std::uint32_t, std::size_t> threadgroup_memory;
  /// Every index here is also in `buffers`.
  std::vector<std::pair<std::uint32_t, std::filesystem::path>> saves;
  std::map<std::uint32_t, std::filesystem::path> textures;
  std::vector<std::pair<std::uint32_t, std::filesystem::path>> texture_saves;
  std::map<std::uint32_t, SamplerDescriptor> samplers;
  Settings constants;
  std::string device;      ///< Empty means the best one.
  std::size_t repeat = 0;  ///< Timed launches after the first.
  bool sanitize = false;
  std::string suppressions;
  std::filesystem::path findings;  ///< Where to write them as JSON, or as SARIF by its extension.
  std::string debugged_thread;
  std::string time_limit;
};

struct BuildOutputs {
  std::filesystem::path output;
  std::string embed;  ///< If set, the output is C++ that defines a function of this name.
  std::filesystem::path depfile;
};

struct BodyOptions {
  std::filesystem::path source;
  std::filesystem::path header;
  Settings inputs;
  Settings outputs;
  Settings templates;
  bool atomic_outputs = false;
  bool strided_inputs = false;
  BuildOutputs build;
};

struct CompileVerbOptions {
  std::vector<std::filesystem::path> sources;
  std::vector<std::string> targets;
  std::vector<std::string> kernels;
  Settings constants;
  std::optional<CodeForm> emit;  ///< If set, the output is this text and not a library.
  BuildOutputs build;
};

struct ExplainOptions {
  std::filesystem::path source;
  std::string target = default_precompile_targets().front();
  std::vector<std::string> kernels;
  Settings constants;
};

struct SdkOptions {
  bool cflags = false;
  bool libs = false;
  bool cmake = false;
  bool bin = false;
};

int print_devices();
int print_sdk(const SdkOptions& wanted);
int check_files(const std::vector<std::string>& sources, const LibraryOptions& options);
int check_body(const BodyOptions& body, const LibraryOptions& options);
int print_kernels(const std::filesystem::path& source, const LibraryOptions& options);
int compile_library(const CompileVerbOptions& compile, const LibraryOptions& options);
int explain_kernels(const ExplainOptions& wanted, const LibraryOptions& options);
int run_kernel(const RunOptions& run, const LibraryOptions& options);

/// Prints a failure on standard error.
void report(const std::exception& failure);

}  // namespace ingot::cli
