// Runs the same kernels through Ingot and through a peer on each device. See docs/benchmarks.md.
#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <cstdio>
#include <deque>
#include <string_view>

#include "compile_times.hpp"
#include "gemm.hpp"
#include "ingot/ingot.hpp"
#include "measure.hpp"
#include "runner.hpp"
#include "sanitizer_cost.hpp"
#include "summary.hpp"
#include "support/platform.hpp"
#include "verify.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

constexpr Targets kCpuTargets{.mean_speed = 1.5, .lowest_speed = 0.8, .dispatch_time = 0.3};
constexpr Targets kGpuTargets{.mean_speed = 0.9, .dispatch_time = 1.15};

struct Case {
  std::string name;
  Kernel kernel;
  Measure measure = Measure::kernel;
  Plan plan = Plan::general;
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const Kernel& kernel : timed_kernels()) cases.push_back({kernel.name, kernel});
  cases.push_back({"dispatch_call", trivial_kernel(), Measure::call, Plan::aliasing});
  cases.push_back({"dispatch_call_general", trivial_kernel(), Measure::call, Plan::general});
  cases.push_back({"dispatch_throughput", trivial_kernel(), Measure::throughput, Plan::aliasing});
  cases.push_back({"dispatch_and_wait", trivial_kernel(), Measure::round_trip, Plan::aliasing});
  return cases;
}

std::unique_ptr<Platform> open_peer(Scale scale, [[maybe_unused]] const fs::path& data) {
#ifdef BENCH_WITH_OPENCL
  if (scale == Scale::cpu) return open_pocl(data);
#endif
#ifdef BENCH_WITH_CUDA
  if (scale == Scale::gpu) return open_cuda(data);
#endif
  throw Unavailable(scale == Scale::cpu ? "built without the OpenCL headers"
                                        : "built without the CUDA toolkit");
}

/// Ingot and its peer on one device.
class Contest {
 public:
  Contest(const ingot::Device& device, const fs::path& data)
      : scale_(device.kind() == ingot::DeviceKind::cpu ? Scale::cpu : Scale::gpu),
        general_(open_ingot(device, Plan::general, data)),
        aliasing_(open_ingot(device, Plan::aliasing, data)),
        summary_{.title = fmt::format("{}: {}", name(), general_->description()),
                 .peer = scale_ == Scale::cpu ? "PoCL" : "CUDA",
                 .targets = scale_ == Scale::cpu ? kCpuTargets : kGpuTargets} {
    try {
      peer_ = open_peer(scale_, data);
      summary_.title += ", beside " + peer_->description();
    } catch (const Unavailable& reason) {
      fmt::print("Skipping the {} twins: {}\n", summary_.peer, reason.what());
    }
  }

  [[nodiscard]] const char* name() const { return scale_ == Scale::cpu ? "cpu" : "gpu"; }
  [[nodiscard]] const Summary& summary() const { return summary_; }

  /// Checks both sides' results, then times them unless `state` is null.
  void run(const Case& subject, benchmark::State* state) try {
    const Workload workload = subject.kernel.make_workload(scale_);
    Platform& platform = subject.plan == Plan::general ? *general_ : *aliasing_;
    const auto theirs = peer_ ? peer_->load(subject.kernel.name, workload) : nullptr;
    if (theirs) verify(*theirs, workload, summary_.peer);
    const auto ours = platform.load(subject.kernel.name, workload);
    verify(*ours, workload, "Ingot");
    if (state == nullptr) return;

    auto& results = subject.measure == Measure::kernel ? summary_.kernels : summary_.dispatches;
    results.push_back(
        {subject.name, measure(*state, subject.measure, scale_, *ours, theirs.get())});
  } catch (const std::exception& failure) {
    record(subject.name, failure, state);
  }

  void run(const CompileCase& subject, benchmark::State* state) try {
    for (const Cost& cost : subject.run(state, {scale_, *general_, peer_.get()})) {
      if (state != nullptr) summary_.costs.push_back(cost);
    }
  } catch (const std::exception& failure) {
    record(subject.name, failure, state);
  }

 private:
  void record(std::string_view subject, const std::exception& failure, benchmark::State* state) {
    summary_.failures.push_back(fmt::format("{}: {}", subject, failure.what()));
    if (state != nullptr) state->SkipWithError("see the summary");
  }

  Scale scale_;
  std::unique_ptr<Platform> general_;
  std::unique_ptr<Platform> aliasing_;
  std::unique_ptr<Platform> peer_;
  Summary summary_;
};

fs::path data_directory() {
  return ingot::detail::executable_path().parent_path() / "../share/ingot/bench";
}

std::deque<Contest> open_contests() {
  const fs::path data = data_directory();
  std::deque<Contest> contests;
  contests.emplace_back(ingot::Device::cpu(), data);
  try {
    contests.emplace_back(ingot::Device::gpu(), data);
  } catch (const ingot::Error& error) {
    if (error.kind() != ingot::ErrorKind::device_unavailable) throw;
    fmt::print("Skipping the GPU: {}\n", error.what());
  }
  std::fflush(stdout);
  return contests;
}

void print_help() {
  fmt::print(
      "Times kernels through Ingot and through PoCL or CUDA, after checking their results.\n\n"
      "  --check-only                Check every result, and time nothing\n"
      "  --benchmark_filter=REGEX    Only some, as in ^gpu, cpu/softmax, dispatch or sanitizer\n\n"
      "Google Benchmark's options:\n");
  benchmark::PrintDefaultHelp();
}

int execute(int argc, char** argv) {
  if (argc == 3 && argv[1] == kCompilerMemoryFlag) {
    print_compiler_memory(argv[2]);
    return 0;
  }
  benchmark::Initialize(&argc, argv, print_help);
  const bool check_only = argc == 2 && std::string_view(argv[1]) == "--check-only";
  if (!check_only && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  std::deque<Contest> contests = open_contests();
  const std::vector<Case> cases = all_cases();
  for (Contest& contest : contests) {
    const auto add = [&](const auto& subject, int rounds, benchmark::TimeUnit unit) {
      const std::string name = fmt::format("{}/{}", contest.name(), subject.name);
      if (check_only) {
        fmt::print("Checking {}\n", name);
        return contest.run(subject, nullptr);
      }
      const auto run = [&contest, &subject](benchmark::State& state) {
        contest.run(subject, &state);
      };
      benchmark::RegisterBenchmark(name.c_str(), run)
          ->Iterations(rounds)
          ->UseManualTime()
          ->Unit(unit);
    };
    for (const Case& subject : cases) add(subject, kRounds, benchmark::kMicrosecond);
    for (const CompileCase& subject : kCompileCases) {
      add(subject, kCompileRounds, benchmark::kMillisecond);
    }
  }
  Summary sanitizer;
  register_sanitizer_costs(data_directory(), sanitizer);
  Summary gemm;
  if (contests.size() > 1) register_gemm(ingot::Device::gpu(), data_directory(), gemm);
  bool failed = !check_only && benchmark::RunSpecifiedBenchmarks() == 0;
  benchmark::Shutdown();

  for (const Contest& contest : contests) {
    print(contest.summary());
    failed |= !contest.summary().failures.empty();
  }
  for (const Summary* summary : {&sanitizer, &gemm}) {
    print(*summary);
    failed |= !summary->failures.empty();
  }
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  return bench::execute(argc, argv);
} catch (const std::exception& failure) {
  fmt::print(stderr, "ingot-bench: {}\n", failure.what());
  return 1;
}
