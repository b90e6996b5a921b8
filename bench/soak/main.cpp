// Runs the soak workload, and reports whether memory stays flat.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <span>
#include <string>
#include <vector>

#include "support/platform.hpp"
#include "workload.hpp"

namespace {

constexpr double kMebibyte = 1 << 20;

/// In mebibytes.
struct Sample {
  double resident;
  double device;  ///< Active and cached together.
};

Sample measure(const ingot::Device& device) {
  const ingot::MemoryStats stats = device.memory_stats();
  return {static_cast<double>(ingot::detail::resident_bytes()) / kMebibyte,
          static_cast<double>(stats.active + stats.cached) / kMebibyte};
}

/// The first quarter is left out, since kernels compile and caches fill in it.
void print_growth(std::string_view name, std::span<const Sample> samples, double Sample::* field) {
  const std::size_t quarter = samples.size() / 4;
  if (quarter == 0) return;
  const double early = std::ranges::max(samples.subspan(quarter, quarter), {}, field).*field;
  const double late = std::ranges::max(samples.last(quarter), {}, field).*field;
  fmt::print("{}: {:.1f} MiB in the second quarter, {:.1f} in the last, {:.2f}x\n", name, early,
             late, late / early);
}

void soak_device(const ingot::Device& device, const soak::Options& options) {
  fmt::print("{} ({})\n{:>12} {:>9} {:>14} {:>12}\n", device.name(), device.description(),
             "Dispatches", "Seconds", "Resident MiB", "Device MiB");
  std::vector<Sample> samples;
  const auto start = std::chrono::steady_clock::now();
  const std::uint64_t comparisons = soak::run(device, options, [&](std::uint64_t dispatches) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    const Sample& sample = samples.emplace_back(measure(device));
    fmt::print("{:12} {:9.1f} {:14.1f} {:12.1f}\n", dispatches, time.count(), sample.resident,
               sample.device);
    std::fflush(stdout);
  });
  fmt::print("All {} results were right, and {} bytes are still active\n", comparisons,
             device.memory_stats().active);
  print_growth("Resident", samples, &Sample::resident);
  print_growth("Device", samples, &Sample::device);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Dispatches from many threads at once, checking results and measuring memory.");
  app.option_defaults()->always_capture_default();
  std::string device;
  soak::Options options;
  app.add_option("--device", device, "cpu or gpu[:N]; every device if not given");
  app.add_option("--dispatches", options.dispatches, "By all threads together");
  app.add_option("--threads", options.threads)->check(CLI::PositiveNumber);
  app.add_option("--seed", options.seed);
  CLI11_PARSE(app, argc, argv);
  try {
    for (const ingot::Device& each :
         device.empty() ? ingot::Device::all() : std::vector{ingot::Device::from_name(device)}) {
      soak_device(each, options);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "ingot-soak: {}\n", error.what());
    return 1;
  }
}
