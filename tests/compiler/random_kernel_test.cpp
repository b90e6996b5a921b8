// Compares random kernels with a host interpreter. docs/contributing.md says how to run more of
// them.
#include "compiler/random/random_kernel.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "compiler/random/seeds.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;
using ::testing::PrintToString;

INGOT_DEVICE_SUITE(RandomKernels);

std::string setting(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value ? value : fallback;
}

std::string describe(const random::RandomKernel& kernel) {
  return "// grid " + PrintToString(kernel.geometry.grid) + ", threadgroup " +
         PrintToString(kernel.geometry.threadgroup) + (kernel.safe_math ? ", safe math\n" : "\n") +
         kernel.source;
}

Size to_size(const random::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

AssertionResult launch_matches(const Stream& stream, const Function& function,
                               const random::Geometry& geometry,
                               const std::vector<random::Argument>& arguments) {
  Dispatch dispatch(Threads(to_size(geometry.grid)), to_size(geometry.threadgroup));
  std::vector<std::pair<const random::Argument*, Array>> outputs;
  std::uint32_t index = 0;
  for (const random::Argument& argument : arguments) {
    if (argument.space == random::Space::threadgroup_argument) {
      dispatch.threadgroup_memory(0, argument.before.size());
    } else if (argument.space == random::Space::bytes) {
      dispatch.bytes(index++, std::as_bytes(std::span(argument.before)));
    } else {
      const Array memory = array<std::uint8_t>(stream, argument.before);
      dispatch.buffer(index++, memory);
      if (argument.space == random::Space::output) outputs.emplace_back(&argument, memory);
    }
  }
  function.dispatch(stream, dispatch);
  for (const auto& [argument, memory] : outputs) {
    const random::Bytes actual = stream.read<std::uint8_t>(memory);
    const auto [got, wanted] = std::ranges::mismatch(actual, argument->after);
    if (got == actual.end()) continue;
    return AssertionFailure() << "byte " << got - actual.begin() << " of " << argument->name
                              << " is " << int{*got} << " instead of " << int{*wanted};
  }
  return AssertionSuccess();
}

/// With a `target`, the kernel is precompiled for it.
AssertionResult matches_interpreter(const Stream& stream, const random::RandomKernel& kernel,
                                    const std::string& target) try {
  Library library = Library::from_source(
      kernel.source, {.math = kernel.safe_math ? MathMode::safe : MathMode::fast});
  if (!target.empty()) {
    library = Library::from_precompiled(precompile(library, {.targets = {target}}).bytes);
  }
  const Function function = library.function("test");
  for (const std::vector<random::Argument>& arguments : kernel.launches) {
    AssertionResult result = launch_matches(stream, function, kernel.geometry, arguments);
    if (!result) return result << " in launch " << &arguments - kernel.launches.data();
  }
  return AssertionSuccess();
} catch (const Error& error) {
  return AssertionFailure() << error.what();
}

/// Drops each statement without which the kernel still fails.
random::RandomKernel reduce(const Stream& stream, std::uint64_t seed, const std::string& target) {
  random::RandomKernel smallest = random::generate_kernel(seed);
  std::set<std::size_t> omitted;
  for (std::size_t statement = 0; statement < smallest.statement_count; ++statement) {
    omitted.insert(statement);
    random::RandomKernel smaller = random::generate_kernel(seed, omitted);
    if (smaller.source == smallest.source || !matches_interpreter(stream, smaller, target)) {
      smallest = std::move(smaller);
    } else {
      omitted.erase(statement);
    }
  }
  return smallest;
}

void check_seeds(const Stream& stream, const char* usual_seeds, const std::string& target) {
  for (const std::uint64_t seed : random::chosen_seeds(usual_seeds)) {
    const random::RandomKernel kernel = random::generate_kernel(seed);
    if (const std::filesystem::path directory = setting("INGOT_TEST_KERNELS"); !directory.empty()) {
      std::ofstream(directory / (std::to_string(seed) + ".metal")) << describe(kernel);
    }
    const AssertionResult result = matches_interpreter(stream, kernel, target);
    const bool reduces = !result && !setting("INGOT_TEST_REDUCE").empty();
    EXPECT_TRUE(result) << "seed " << seed << "\n"
                        << describe(reduces ? reduce(stream, seed, target) : kernel);
  }
}

/// Every hundredth kernel is large.
TEST_P(RandomKernels, MatchTheInterpreter) { check_seeds(stream(), "81-100", ""); }

/// Such code has narrower vectors or fewer warp instructions, and knows less about its launch.
TEST_P(RandomKernels, MatchWhenPrecompiledForAnOldTarget) {
#ifdef __x86_64__
  const std::string oldest_cpu = "x86-64-v2";
#else
  const std::string oldest_cpu = default_precompile_targets().front();
#endif
  check_seeds(stream(), "81",
              setting("INGOT_TEST_TARGET", GetParam() == "cpu" ? oldest_cpu : "sm_70"));
}

}  // namespace
}  // namespace ingot::test
