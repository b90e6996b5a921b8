// Runs one operation for compare.py: saves its results, then prints its median time.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "case.hpp"

namespace {

// timing.py times the peers by the same method, with the same numbers.
constexpr double kWarmUpSeconds = 0.03;
constexpr double kBatchSeconds = 0.01;
constexpr double kTotalSeconds = 0.15;
constexpr int kFewestBatches = 3;
constexpr int kMostBatches = 15;

/// Seconds per call in each batch. Nothing waits between batches, so the device stays busy.
std::vector<double> time_batches(const ingot::Stream& stream, const bench::Operation& operation,
                                 int batches, int calls) {
  operation();
  std::vector<ingot::Event> events = {stream.record_event()};
  for (int batch = 0; batch < batches; ++batch) {
    for (int call = 0; call < calls; ++call) operation();
    events.push_back(stream.record_event());
  }
  stream.synchronize();
  std::vector<double> seconds(batches);
  for (int batch = 0; batch < batches; ++batch) {
    seconds[batch] = ingot::elapsed(events[batch], events[batch + 1]).count() / calls;
  }
  return seconds;
}

double median_seconds(const ingot::Stream& stream, const bench::Operation& operation) {
  constexpr int kMostWarmUpCalls = 1 << 16;
  double estimate = 0;
  for (int calls = 1; calls <= kMostWarmUpCalls; calls *= 2) {
    estimate = std::max(time_batches(stream, operation, 1, calls).front(), 1e-8);
    if (2 * calls * estimate >= kWarmUpSeconds) break;
  }
  const int calls = std::max(1, static_cast<int>(kBatchSeconds / estimate));
  const int batches = std::clamp(static_cast<int>(kTotalSeconds / (calls * estimate)),
                                 kFewestBatches, kMostBatches);
  std::vector<double> seconds = time_batches(stream, operation, batches, calls);
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2];
}

/// The results are named by their position, from 0.
void save_results(const ingot::Stream& stream, const std::string& path,
                  const bench::Arrays& results, const ingot::TensorFile::Metadata& options) {
  std::map<std::string, ingot::Array> named;
  for (const ingot::Array& result : results) named.emplace(std::to_string(named.size()), result);
  ingot::TensorFile::save(stream, path, named, options);
}

int usage() {
  std::fputs(
      "Usage: ingot-op-bench CASE DEVICE INPUTS.safetensors OUTPUTS.safetensors [--check-only]\n"
      "Cases:",
      stderr);
  for (const auto& [name, prepare] : bench::registered_cases()) {
    std::fprintf(stderr, " %s", name.c_str());
  }
  std::fputs("\n", stderr);
  return 2;
}

}  // namespace

int main(int count, char** values) try {
  const std::vector<std::string> arguments(values + 1, values + count);
  const bool check_only = arguments.size() == 5 && arguments[4] == "--check-only";
  if (arguments.size() != 4 && !check_only) return usage();
  const auto found = bench::registered_cases().find(arguments[0]);
  if (found == bench::registered_cases().end()) return usage();

  const ingot::Stream stream = ingot::Device::from_name(arguments[1]).new_stream();
  const ingot::TensorFile inputs = ingot::TensorFile::load(stream, arguments[2]);
  const bench::Operation operation = found->second(stream, inputs);
  save_results(stream, arguments[3], operation(), inputs.metadata());
  if (!check_only) std::printf("median %.3f us\n", median_seconds(stream, operation) * 1e6);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "ingot-op-bench: %s\n", error.what());
  return 1;
}
