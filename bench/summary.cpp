#include "summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace bench {
namespace {

using namespace std::chrono_literals;

const char* verdict(bool met) { return met ? "met" : "MISSED"; }

void print_heading(const Summary& summary, const char* subject, const char* ratio) {
  fmt::print("  {:22}{:>12}{:>12}{:>9}\n", subject, "Ingot us", summary.peer + " us", ratio);
}

void print_times(const Result& result) {
  const Timing& timing = result.timing;
  fmt::print("  {:22}{:12.2f}{:>12}", result.name, timing.ingot / 1us,
             timing.peer ? fmt::format("{:.2f}", *timing.peer / 1us) : "-");
}

void print_kernels(const Summary& summary) {
  print_heading(summary, "kernel", "speed");
  double log_sum = 0;
  double lowest = std::numeric_limits<double>::infinity();
  int compared = 0;
  for (const Result& result : summary.kernels) {
    print_times(result);
    if (result.timing.peer) {
      const double speed = *result.timing.peer / result.timing.ingot;
      fmt::print("{:8.2f}x", speed);
      log_sum += std::log(speed);
      lowest = std::min(lowest, speed);
      ++compared;
    }
    fmt::print("\n");
  }
  if (compared == 0) return;

  const auto print_total = [](const std::string& name, double speed, double target) {
    fmt::print("  {:46}{:8.2f}x", name, speed);
    if (target > 0) fmt::print("  at least {}x: {}", target, verdict(speed >= target));
    fmt::print("\n");
  };
  print_total(fmt::format("geometric mean of {}", compared), std::exp(log_sum / compared),
              summary.targets.mean_speed);
  print_total("lowest", lowest, summary.targets.lowest_speed);
}

void print_dispatches(const Summary& summary) {
  print_heading(summary, "prepared dispatch", "time");
  double allocations = 0;
  for (const Result& result : summary.dispatches) {
    print_times(result);
    if (result.timing.peer) {
      const double time = result.timing.ingot / *result.timing.peer;
      const double target = summary.targets.dispatch_time;
      fmt::print("{:8.3f}x  at most {}x: {}", time, target, verdict(time <= target));
    }
    fmt::print("\n");
    allocations = std::max(allocations, result.timing.allocations);
  }
  fmt::print("  {:46}{:9.3g}  none: {}\n", "heap allocations per dispatch", allocations,
             verdict(allocations == 0));
}

void print_costs(const Summary& summary) {
  fmt::print("  {}\n", summary.subject_of_costs);
  for (const auto& [name, unit, spent, reference, limit] : summary.costs) {
    fmt::print("  {:36}{:8.1f} {}", name, spent, unit);
    if (reference > 0) {
      fmt::print("{:8.1f} {}{:8.2f}x  at most {}x: {}", reference, unit, spent / reference, limit,
                 verdict(spent <= limit * reference));
    }
    fmt::print("\n");
  }
}

}  // namespace

void print(const Summary& summary) {
  if (summary.kernels.empty() && summary.dispatches.empty() && summary.costs.empty() &&
      summary.failures.empty()) {
    return;
  }
  fmt::print("\n{}\n", summary.title);
  if (!summary.kernels.empty()) print_kernels(summary);
  if (!summary.dispatches.empty()) print_dispatches(summary);
  if (!summary.costs.empty()) print_costs(summary);
  for (const std::string& failure : summary.failures) fmt::print("  FAILED {}\n", failure);
}

}  // namespace bench
