// Times Ingot beside a peer on each device. See docs/benchmarks.md.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "compile_times.hpp"
#include "contest.hpp"
#include "gemm.hpp"
#include "ingot/error.hpp"
#include "ispc.hpp"
#include "sanitizer_cost.hpp"
#include "scaling.hpp"
#include "streaming.hpp"
#include "support/platform.hpp"

namespace bench {
namespace {

void print_help() {
  fmt::print(
      "Times kernels through Ingot and through PoCL or CUDA, after checking their results.\n\n"
      "  --check-only                Check the twins' results, and time nothing\n"
      "  --json FILE                 Write the figures there too\n"
      "  --benchmark_filter=REGEX    Only some, as in ^gpu, cpu/softmax, dispatch or sanitizer\n\n"
      "Google Benchmark's options:\n");
  benchmark::PrintDefaultHelp();
}

std::optional<ingot::Device> find_gpu() try {
  return ingot::Device::gpu();
} catch (const ingot::Error& error) {
  if (error.kind() != ingot::ErrorKind::device_unavailable) throw;
  fmt::print("Skipping the GPU: {}\n", error.what());
  return std::nullopt;
}

void register_cases(bool check_only, Report& report) {
  const std::filesystem::path data =
      ingot::detail::executable_path().parent_path() / "../share/ingot/bench";
  register_contest(ingot::Device::cpu(), data, check_only, report);
  register_ispc(data, report);
  register_streaming(data, report);
  register_scaling(ingot::Device::cpu(), "cpu", report);
  register_sanitizer_costs(data, report);
  if (const std::optional<ingot::Device> gpu = find_gpu()) {
    register_contest(*gpu, data, check_only, report);
    register_gemm(*gpu, data, report);
    register_scaling(*gpu, "gpu", report);
  }
  std::fflush(stdout);
}

int execute(int argc, char** argv) {
  if (argc == 3 && argv[1] == kCompilerMemoryFlag) {
    print_compiler_memory(argv[2]);
    return 0;
  }
  benchmark::Initialize(&argc, argv, print_help);
  bool check_only = false;
  std::filesystem::path json;
  CLI::App app;
  app.add_flag("--check-only", check_only);
  app.add_option("--json", json);
  CLI11_PARSE(app, argc, argv);

  Report report;
  register_cases(check_only, report);
  const bool has_run = check_only || benchmark::RunSpecifiedBenchmarks() > 0;
  benchmark::ClearRegisteredBenchmarks();
  benchmark::Shutdown();
  report.print();
  if (!json.empty()) report.write_json(json);
  return has_run && !report.has_failures() ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  return bench::execute(argc, argv);
} catch (const std::exception& failure) {
  fmt::print(stderr, "ingot-bench: {}\n", failure.what());
  return 1;
}
