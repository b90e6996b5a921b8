// Compares random kernels with a host interpreter. INGOT_TEST_SEEDS=FIRST-LAST tries other seeds
// than the usual ones, and INGOT_TEST_KERNELS=DIRECTORY keeps each kernel there as SEED.metal.
#include "compiler/random/random_kernel.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::PrintToString;

INGOT_DEVICE_SUITE(RandomKernels);

std::pair<std::uint64_t, std::uint64_t> seed_range() {
  const char* setting = std::getenv("INGOT_TEST_SEEDS");
  const std::string range = setting ? setting : "1-24";
  // Without a dash, both ends are the one number.
  return {std::stoull(range), std::stoull(range.substr(range.find('-') + 1))};
}

std::string describe(const random::RandomKernel& kernel) {
  return "// grid " + PrintToString(kernel.grid) + ", threadgroup " +
         PrintToString(kernel.threadgroup) + ", parameters " + PrintToString(kernel.parameters) +
         "\n" + kernel.source;
}

Size to_size(const random::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

AssertionResult matches_interpreter(const Stream& stream, const random::RandomKernel& kernel) {
  const Array output = zeros(stream, {kernel.expected.size()}, DType::uint8);
  Dispatch dispatch(Threads(to_size(kernel.grid)), to_size(kernel.threadgroup));
  dispatch.buffer(0, array<std::uint8_t>(stream, kernel.input))
      .value(1, kernel.parameters)
      .buffer(2, output);
  try {
    Library::from_source(kernel.source).function("test").dispatch(stream, dispatch);
  } catch (const Error& error) {
    return AssertionFailure() << error.what();
  }
  const random::Bytes actual = stream.read<std::uint8_t>(output);
  const auto [got, wanted] = std::ranges::mismatch(actual, kernel.expected);
  if (got == actual.end()) return ::testing::AssertionSuccess();
  return AssertionFailure() << "output byte " << got - actual.begin() << " is " << int{*got}
                            << " instead of " << int{*wanted};
}

TEST_P(RandomKernels, MatchTheInterpreter) {
  const auto [first, last] = seed_range();
  for (std::uint64_t seed = first; seed <= last; ++seed) {
    const random::RandomKernel kernel = random::generate_kernel(seed);
    if (const char* directory = std::getenv("INGOT_TEST_KERNELS")) {
      std::ofstream(std::filesystem::path(directory) / (std::to_string(seed) + ".metal"))
          << describe(kernel);
    }
    EXPECT_TRUE(matches_interpreter(stream(), kernel)) << "seed " << seed << "\n"
                                                       << describe(kernel);
  }
}

}  // namespace
}  // namespace ingot::test
