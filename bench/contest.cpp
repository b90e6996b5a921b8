#include "contest.hpp"

#include <fmt/format.h>

#include "compile_times.hpp"
#include "measure.hpp"
#include "verify.hpp"

namespace bench {
namespace {

namespace fs = std::filesystem;

struct Targets {
  double mean_speed;
  double lowest_speed;
  double dispatch_time;
  double compiled_time;  ///< Of each kernel in a compiled function, over the peer's launch.
  double image_speed;
};

constexpr Targets kCpuTargets{3, 0.95, 0.3, 0.3, 2};
constexpr Targets kGpuTargets{1, 0.9, 1.05, 0.2, 0.9};

struct ImageCase : Kernel {};

struct DispatchCase {
  const char* name;
  Measure measure;
  Plan plan;
};

constexpr std::array kDispatchCases = {
    DispatchCase{"dispatch_call", Measure::call, Plan::aliasing},
    DispatchCase{"dispatch_call_general", Measure::call, Plan::general},
    DispatchCase{"dispatch_throughput", Measure::throughput, Plan::aliasing},
    DispatchCase{"dispatch_and_wait", Measure::round_trip, Plan::aliasing},
    DispatchCase{"dispatch_compiled", Measure::throughput, Plan::compiled},
};

std::unique_ptr<Platform> open_peer(Scale scale, [[maybe_unused]] const fs::path& data) try {
#ifdef BENCH_WITH_OPENCL
  if (scale == Scale::cpu) return open_pocl(data);
#endif
#ifdef BENCH_WITH_CUDA
  if (scale == Scale::gpu) return open_cuda(data);
#endif
  throw Unavailable(scale == Scale::cpu ? "built without the OpenCL headers"
                                        : "built without the CUDA toolkit");
} catch (const Unavailable& reason) {
  fmt::print("Skipping the {} twins: {}\n", scale == Scale::cpu ? "PoCL" : "CUDA", reason.what());
  return nullptr;
}

/// Ingot and its peer on one device. Each function checks both sides' results, then times them
/// unless `state` is null.
class Contest {
 public:
  Contest(const ingot::Device& device, const fs::path& data, Report& report)
      : device_(device),
        data_(data),
        scale_(device.kind() == ingot::DeviceKind::cpu ? Scale::cpu : Scale::gpu),
        targets_(scale_ == Scale::cpu ? kCpuTargets : kGpuTargets),
        peer_(open_peer(scale_, data)),
        kernels_(report.add_table(table("kernels", Ratio::speed))),
        images_(report.add_table(table("textures", Ratio::speed))),
        dispatches_(report.add_table(table("dispatch", Ratio::cost))),
        compiling_(report.add_table(table("compiling", Ratio::cost))) {
    kernels_.mean_target = targets_.mean_speed;
    compiling_.reference = "what each row names";
  }

  [[nodiscard]] std::string prefix() const { return scale_ == Scale::cpu ? "cpu/" : "gpu/"; }

  void run(const Kernel& kernel, benchmark::State* state) {
    if (const auto timing = time(kernel, Plan::general, Measure::kernel, state)) {
      kernels_.figures.push_back(timing->figure(kernel.name, targets_.lowest_speed));
    }
  }

  void run(const ImageCase& kernel, benchmark::State* state) {
    if (const auto timing = time(kernel, Plan::general, Measure::kernel, state)) {
      images_.figures.push_back(timing->figure(kernel.name, targets_.image_speed));
    }
  }

  void run(const DispatchCase& subject, benchmark::State* state) {
    const auto timing = time(trivial_kernel(), subject.plan, subject.measure, state);
    if (!timing) return;
    const bool is_compiled = subject.plan == Plan::compiled;
    dispatches_.figures.push_back(timing->figure(
        subject.name, is_compiled ? targets_.compiled_time : targets_.dispatch_time));
    if (is_compiled) return;
    dispatches_.figures.push_back(
        {fmt::format("{}, allocations", subject.name), "", timing->allocations, std::nullopt, 0});
  }

  void run(const CompileCase& subject, benchmark::State* state) {
    const auto ours = open_ingot(device_, Plan::general, data_);
    for (const Figure& figure : subject.run(state, {scale_, *ours, peer_.get()})) {
      if (state != nullptr) compiling_.figures.push_back(figure);
    }
  }

 private:
  [[nodiscard]] Table table(const char* name, Ratio ratio) const {
    return {prefix() + name, device_.description(), peer_ ? peer_->description() : "no peer",
            ratio};
  }

  std::optional<Timing> time(const Kernel& kernel, Plan plan, Measure what,
                             benchmark::State* state) {
    const Workload workload = kernel.make_workload(scale_);
    const auto theirs = peer_ ? peer_->load(kernel.name, workload) : nullptr;
    if (theirs) verify(*theirs, workload, peer_->description());
    const auto platform = open_ingot(device_, plan, data_);
    const auto ours = platform->load(kernel.name, workload);
    verify(*ours, workload, "Ingot");
    if (state == nullptr) return std::nullopt;
    return measure(*state, what, scale_, *ours, theirs.get());
  }

  ingot::Device device_;
  fs::path data_;
  Scale scale_;
  Targets targets_;
  std::unique_ptr<Platform> peer_;
  Table& kernels_;
  Table& images_;
  Table& dispatches_;
  Table& compiling_;
};

}  // namespace

void register_contest(const ingot::Device& device, const fs::path& data, bool check_only,
                      Report& report) {
  const auto contest = std::make_shared<Contest>(device, data, report);
  const auto add = [&](const auto& subject, int rounds) {
    const std::string name = contest->prefix() + subject.name;
    if (check_only) {
      fmt::print("Checking {}\n", name);
      report.attempt(name, [&] { contest->run(subject, nullptr); });
    } else {
      report.add_case(name, rounds,
                      [=](benchmark::State& state) { contest->run(subject, &state); });
    }
  };
  for (const Kernel& kernel : timed_kernels()) add(kernel, kRounds);
  for (const Kernel& kernel : image_kernels()) add(ImageCase{kernel}, kRounds);
  for (const DispatchCase& subject : kDispatchCases) add(subject, kRounds);
  for (const CompileCase& subject : kCompileCases) add(subject, kCompileRounds);
}

}  // namespace bench
