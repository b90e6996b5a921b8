// Compares random kernels with a host interpreter. docs/contributing.md says how to run more of
// them.
#include "compiler/random/random_kernel.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>
#include <stdexcept>

#include "compiler/random/loading.hpp"
#include "compiler/random/seeds.hpp"
#include "compiler/random/text.hpp"
#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::AssertionFailure;
using ::testing::AssertionResult;
using ::testing::AssertionSuccess;

INGOT_DEVICE_SUITE(RandomKernels);

/// Every hundredth kernel is large.
constexpr const char* kUsualSeeds = "81-101";

std::string setting(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value ? value : fallback;
}

Size to_size(const random::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

AssertionResult launch_matches(const Stream& stream, const Function& function,
                               const random::RandomKernel& kernel, const random::Launch& launch) {
  Dispatch dispatch(Threads(to_size(kernel.geometry.grid)), to_size(kernel.geometry.threadgroup));
  std::map<std::size_t, Array> arrays;
  std::uint32_t index = 0;
  for (const auto& [name, space, object, offset] : kernel.arguments) {
    const random::Bytes& before = launch[object].before;
    if (space == random::Space::threadgroup_argument) {
      dispatch.threadgroup_memory(0, before.size());
    } else if (space == random::Space::bytes) {
      dispatch.bytes(index++, std::as_bytes(std::span(before)));
    } else {
      if (!arrays.contains(object)) arrays.emplace(object, array<std::uint8_t>(stream, before));
      dispatch.buffer(index++, arrays.at(object).buffer(), offset);
    }
  }
  function.dispatch(stream, dispatch);
  // The inputs are compared too, since a stray store could land in one.
  for (const auto& [object, memory] : arrays) {
    if (const auto mismatch = launch[object].mismatch(stream.read<std::uint8_t>(memory))) {
      return AssertionFailure() << *mismatch;
    }
  }
  return AssertionSuccess();
}

/// With a `target`, the kernel is precompiled for it.
AssertionResult matches_interpreter(const Stream& stream, const random::RandomKernel& kernel,
                                    const std::string& target) try {
  const Library library =
      target.empty() ? random::library_of(kernel)
                     : Library::from_precompiled(random::precompile_for(kernel, target).bytes);
  const Function function = library.function("test", random::constants_of(kernel));
  for (const random::Launch& launch : kernel.launches) {
    AssertionResult result = launch_matches(stream, function, kernel, launch);
    if (!result) return result << " in launch " << &launch - kernel.launches.data();
  }
  return AssertionSuccess();
} catch (const Error& error) {
  return AssertionFailure() << error.what();
}

/// Drops each statement without which the kernel still fails.
random::KernelSource reduce(const Stream& stream, std::uint64_t seed, const std::string& target,
                            random::GeneratorOptions options) {
  random::KernelSource smallest = random::generate_source(seed, options);
  for (std::size_t statement = 0; statement < smallest.statement_count; ++statement) {
    options.omitted.insert(statement);
    random::KernelSource smaller = random::generate_source(seed, options);
    if (smaller.source == smallest.source ||
        !matches_interpreter(stream, random::generate_kernel(seed, options), target)) {
      smallest = std::move(smaller);
    } else {
      options.omitted.erase(statement);
    }
  }
  return smallest;
}

void check_seed(const Stream& stream, std::uint64_t seed, const std::string& target,
                const random::GeneratorOptions& options) {
  const random::RandomKernel kernel = random::generate_kernel(seed, options);
  if (const std::filesystem::path directory = setting("INGOT_TEST_KERNELS"); !directory.empty()) {
    std::ofstream(directory / (std::to_string(seed) + ".metal")) << kernel.describe();
  }
  const AssertionResult result = matches_interpreter(stream, kernel, target);
  const bool reduces = !result && !setting("INGOT_TEST_REDUCE").empty();
  EXPECT_TRUE(result) << "seed " << seed << "\n"
                      << (reduces ? reduce(stream, seed, target, options).describe()
                                  : kernel.describe());
}

void check_seeds(const Stream& stream, const char* usual_seeds, const std::string& target,
                 const random::Features& without = {}) {
  random::GeneratorOptions options;
  options.switches.without.insert(without.begin(), without.end());
  const auto seeds = random::chosen_seeds(usual_seeds);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers(std::stoul(setting("INGOT_TEST_THREADS", "1")));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      const Stream own = stream.device().new_stream({.sanitize = stream.sanitizes()});
      for (std::size_t index = next++; index < seeds.size(); index = next++) {
        check_seed(own, seeds[index], target, options);
      }
    });
  }
  for (std::future<void>& worker : workers) worker.get();
}

TEST_P(RandomKernels, MatchTheInterpreter) { check_seeds(stream(), kUsualSeeds, ""); }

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

/// An error would be a race in the generator's kernel, or a false alarm of the sanitizer.
TEST(CheckedRandomKernels, MatchWithNoFinding) {
  check_seeds(Device::cpu().new_stream({.sanitize = true}), "81-84", "",
              random::kSanitizerFindings);
}

TEST(RandomFeatures, AllOccurInTheUsualKernels) {
  random::Features seen;
  for (const std::uint64_t seed : random::seeds_in(kUsualSeeds)) {
    seen.merge(random::generate_source(seed, {.switches = {}}).features);
  }
  EXPECT_EQ(seen.size(), static_cast<std::size_t>(random::Feature::count))
      << random::feature_names(seen);
}

TEST(RandomFeatures, AreSwitchedByName) {
  using enum random::Feature;
  const random::Features chosen =
      random::generate_source(1, {.switches = {random::parse_features("recursion,lambda_arguments"),
                                               random::parse_features("lambdas")}})
          .features;
  EXPECT_TRUE(chosen.contains(recursion));
  EXPECT_TRUE(chosen.contains(calls));
  EXPECT_FALSE(chosen.contains(lambda_arguments));
  EXPECT_THROW(random::parse_features("calls,recursions"), std::invalid_argument);
}

/// The reducer relies on this.
TEST(RandomFeatures, KeepOtherStatementsWhenOneIsOmitted) {
  for (const std::uint64_t seed : random::seeds_in("81-90")) {
    const random::KernelSource whole = random::generate_source(seed);
    const random::KernelSource part = random::generate_source(seed, {.omitted = {0}});
    EXPECT_EQ(part.statement_count, whole.statement_count) << "seed " << seed;
    EXPECT_LT(part.source.size(), whole.source.size()) << "seed " << seed;
    EXPECT_TRUE(std::ranges::includes(random::identifiers_in(whole.source),
                                      random::identifiers_in(part.source)))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace ingot::test
