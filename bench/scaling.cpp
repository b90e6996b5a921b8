#include "scaling.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "allocations.hpp"
#include "cold_cache.hpp"
#include "ingot/ingot.hpp"
#include "runner.hpp"

namespace bench {
namespace {

using namespace ingot;
using namespace std::chrono_literals;

constexpr int kGrowth = 10;

void expect(const Stream& stream, const Array& result, float expected) {
  const float got =
      stream.read<float>(max(stream, abs(stream, add_scalar(stream, result, -expected))))[0];
  if (!(got <= 1e-4F * expected)) {
    throw std::runtime_error(fmt::format("a result is off by {} from {}", got, expected));
  }
}

/// Each job checks its result, and returns the time of its work alone.
Seconds reduce_rows(const Stream& stream, int rows) {
  const Array x = ones(stream, {rows, 4096}, DType::float32);
  stream.synchronize();
  std::optional<Array> sums;
  const Seconds time = wall_time([&] {
    sums = sum(stream, softmax(stream, add(stream, x, x)), 1);
    stream.synchronize();
  });
  expect(stream, sums.value(), 1);
  return time;
}

/// One library, and a first launch of each of its kernels.
Seconds compile_kernels(const Stream& stream, int count) {
  const ColdCache cache;
  const unsigned salt = std::random_device()() % 10'000;
  std::string source = "#include <metal_stdlib>\n";
  for (int i = 0; i < count; ++i) {
    source += fmt::format(
        "kernel void add_{0}(device float* x, uint i [[thread_position_in_grid]]) {{\n"
        "  x[i] += metal::max({1} * {0} - x[i] * x[i] - 1e9f, 1.0f);\n}}\n",
        i, salt);
  }
  const Array x = zeros(stream, {32}, DType::float32);
  const Seconds time = wall_time([&] {
    const Library library = Library::from_source(source);
    for (int i = 0; i < count; ++i) {
      library.function(fmt::format("add_{}", i))
          .dispatch(stream, Dispatch(Threads(32), 32).buffer(0, x));
    }
    stream.synchronize();
  });
  expect(stream, x, static_cast<float>(count));
  return time;
}

/// Traces, plans and runs a function that keeps every result for a second pass, as training does.
Seconds trace_operations(const Stream& stream, int count) {
  const int layers = count / 3;
  const auto there_and_back = [layers](const Stream& on, const Array& x) {
    std::vector<Array> kept = {x};
    for (int i = 0; i < layers; ++i) kept.push_back(softmax(on, kept.back()));
    Array total = x;
    for (const Array& part : std::views::reverse(kept)) total = softmax(on, add(on, total, part));
    return total;
  };
  const Array x = ones(stream, {64}, DType::float32);
  std::optional<Array> result;
  const Seconds time = wall_time([&] {
    result = compile<1, 1>(stream, there_and_back)(stream, {x})[0];
    stream.synchronize();
  });
  expect(stream, result.value(), 1.0F / 64);
  return time;
}

struct Job {
  const char* name;
  Seconds (*run)(const Stream&, int size);
  int size;
  int rounds;
};

/// The data is beyond every cache at both sizes.
constexpr std::array kJobs = {Job{"data", reduce_rows, 4096, 7},
                              Job{"kernels", compile_kernels, 10, 3},
                              Job{"traced_operations", trace_operations, 3000, 7}};

struct Costs {
  std::vector<Seconds> times;
  double mebibytes = 0;

  Seconds add(const Stream& stream, const Job& job, int size) {
    const Device device = stream.device();
    device.reset_peak_memory();
    const std::size_t before = device.memory_stats().active;
    const std::size_t heap = peak_heap_growth([&] { times.push_back(job.run(stream, size)); });
    mebibytes = static_cast<double>(heap + device.memory_stats().peak - before) / kMebibyte;
    return times.back();
  }

  double median_milliseconds() {
    std::ranges::sort(times);
    return times[times.size() / 2] / 1ms;
  }
};

void compare(benchmark::State& state, const Device& device, const Job& job, Table& table) {
  const Stream stream = device.new_stream();
  job.run(stream, job.size);
  Costs small;
  Costs large;
  while (state.KeepRunning()) {
    small.add(stream, job, job.size);
    state.SetIterationTime(large.add(stream, job, kGrowth * job.size).count());
  }
  device.clear_cache();
  table.figures.push_back({fmt::format("{}, time", job.name), "ms", large.median_milliseconds(),
                           small.median_milliseconds(), kGrowth});
  table.figures.push_back(
      {fmt::format("{}, memory", job.name), "MiB", large.mebibytes, small.mebibytes, kGrowth});
}

}  // namespace

void register_scaling(const Device& device, const std::string& prefix, Report& report) {
  Table& table = report.add_table(
      {prefix + "/scaling", device.description(), "a tenth of the work", Ratio::cost});
  for (const Job& job : kJobs) {
    report.add_case(table.id + "/" + job.name, job.rounds,
                    [=, &table](benchmark::State& state) { compare(state, device, job, table); });
  }
}

}  // namespace bench
