#include "verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

namespace bench {
namespace {

/// Every index if there are few; otherwise both ends and a random choice of the others.
std::vector<std::size_t> choose_samples(std::size_t size, std::size_t count) {
  std::mt19937_64 engine(std::random_device{}());
  std::vector<std::size_t> samples(std::min(size, count));
  for (std::size_t i = 1; i < samples.size(); ++i) samples[i] = size <= count ? i : engine() % size;
  samples.back() = size - 1;
  return samples;
}

void compare(const Values& result, const Expectation& expectation, std::string_view who) {
  if (const std::size_t unwritten = result.count_poison(); unwritten > 0) {
    throw std::runtime_error(fmt::format("{} left {} elements of buffer {} unwritten", who,
                                         unwritten, expectation.buffer));
  }
  const std::vector<std::size_t> samples = choose_samples(result.size(), expectation.samples);
  double allowed = expectation.outliers * static_cast<double>(samples.size());
  for (const std::size_t i : samples) {
    const double expected = expectation.value(i);
    const double tolerance =
        expectation.absolute_tolerance + expectation.relative_tolerance * std::abs(expected);
    if (std::abs(result[i] - expected) <= tolerance) continue;
    if (--allowed < 0) {
      throw std::runtime_error(fmt::format("{} gave {} for element {} of buffer {}, expected {}",
                                           who, result[i], i, expectation.buffer, expected));
    }
  }
}

}  // namespace

void verify(Runner& runner, const Workload& workload, std::string_view who) {
  runner.enqueue(workload.checked_launches);
  runner.wait();
  for (const Expectation& expectation : workload.expectations) {
    const ingot::DType dtype = workload.buffers[expectation.buffer].dtype();
    compare(Values(dtype, runner.read(expectation.buffer)), expectation, who);
  }
}

}  // namespace bench
