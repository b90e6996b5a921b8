#include "sanitizer_cost.hpp"

#include <fmt/format.h>

#include <fstream>

#include "measure.hpp"
#include "verify.hpp"

namespace bench {
namespace {

constexpr double kMostTime = 30;
constexpr double kMostMemory = 10;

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
             Table& table) {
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
  table.figures.push_back(timing.figure(fmt::format("{}, time", kernel.name), kMostTime));
  table.figures.push_back({fmt::format("{}, memory", kernel.name), "MiB", memory / kMebibyte,
                           buffers / kMebibyte, kMostMemory});
}

}  // namespace

void register_sanitizer_costs(const std::filesystem::path& data, Report& report) {
  Table& table = report.add_table({"sanitizer", ingot::Device::cpu().description(),
                                   "the unchecked time and the buffers' size", Ratio::cost});
  for (const Kernel& kernel : timed_kernels()) {
    report.add_case(table.id + "/" + kernel.name, kRounds,
                    [=, &table](benchmark::State& state) { compare(state, kernel, data, table); });
  }
}

}  // namespace bench
