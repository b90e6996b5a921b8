#include "sanitizer_cost.hpp"

#include <fmt/format.h>

#include <fstream>

#include "measure.hpp"
#include "verify.hpp"

namespace bench {
namespace {

constexpr double kMostTime = 35;
constexpr double kMostMeanTime = 12;
constexpr double kMostMemory = 6;

double status_bytes(std::string_view field) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(field)) return std::stod(line.substr(field.size())) * 1024;
  }
  throw Unavailable("the system does not report resident memory");
}

/// How far one launch raises the resident memory of the process.
double peak_growth(Runner& runner) {
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = status_bytes("VmRSS:");
  runner.time(1);
  return status_bytes("VmHWM:") - before;
}

void compare(benchmark::State& state, const Kernel& kernel, const std::filesystem::path& data,
             Table& times, Table& sizes) {
  const Workload workload = kernel.make_workload(Scale::cpu);
  const auto plain = open_ingot(ingot::Device::cpu(), Plan::general, data);
  const auto checked = open_ingot(ingot::Device::cpu(), Plan::sanitized, data);
  const auto without = plain->load(kernel.name, workload);
  const auto with = checked->load(kernel.name, workload);
  verify(*without, workload, "Ingot");
  verify(*with, workload, "the sanitizer");

  double buffers = 0;
  for (const Values& values : workload.buffers)
    buffers += static_cast<double>(values.bytes().size());
  const double memory = buffers + peak_growth(*with);
  const Timing timing = measure(state, Measure::kernel, Scale::cpu, *with, without.get());
  times.figures.push_back(timing.figure(kernel.name, kMostTime));
  sizes.figures.push_back(
      {kernel.name, "MiB", memory / kMebibyte, buffers / kMebibyte, kMostMemory});
}

}  // namespace

void register_sanitizer_costs(const std::filesystem::path& data, Report& report) {
  const std::string cpu = ingot::Device::cpu().description();
  Table& times =
      report.add_table({"sanitizer/time", cpu, "the unchecked time", Ratio::cost, kMostMeanTime});
  Table& sizes = report.add_table({"sanitizer/memory", cpu, "the buffers' size", Ratio::cost});
  for (const std::span<const Kernel> kernels : {timed_kernels(), byte_kernels()}) {
    for (const Kernel& kernel : kernels) {
      report.add_case(fmt::format("sanitizer/{}", kernel.name), kRounds,
                      [=, &times, &sizes](benchmark::State& state) {
                        compare(state, kernel, data, times, sizes);
                      });
    }
  }
}

}  // namespace bench
