#include <gmock/gmock.h>

#include <algorithm>
#include <optional>

#include "support/device_test.hpp"
#include "support/fake_compiler.hpp"
#include "support/refusal.hpp"
#include "support/temporary_directory.hpp"

namespace ingot {
namespace {

using test::FakeCompiler;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

INGOT_DEVICE_SUITE(PrecompiledLibrary);

constexpr std::string_view kConstants = R"(
  constant int kValue [[function_constant(0)]];
  kernel void test(device int* y) { y[0] = kValue; }
  kernel void plain(device int* y) { y[0] = 7; })";

FunctionConstants value(int number) { return FunctionConstants().set(0, number); }

TEST_P(PrecompiledLibrary, RunsAnyLaunchAsTheSourceDoesWithNoCompiler) {
  if (is_metal()) GTEST_SKIP() << "Metal starts from the source, through the compiler";
  const Library source = test::load(R"(
    #define ARGUMENTS device uint* y, uint3 at [[thread_position_in_grid]], \
                      uint3 grid [[threads_per_grid]]
    #define RESULT y[(at.z * grid.y + at.y) * grid.x + at.x]
    kernel void alone(ARGUMENTS) { RESULT += at.x + 100 * at.y + 10000 * at.z + 1; }
    kernel void placed(ARGUMENTS, uint i [[thread_index_in_threadgroup]]) { RESULT += i + 1; }
    kernel void together(ARGUMENTS, uint i [[thread_index_in_threadgroup]]) {
      threadgroup uint shared[1024];
      shared[i] = simd_sum(at.x + at.y);
      threadgroup_barrier(mem_flags::mem_threadgroup);
      RESULT += shared[i / 2] + 1;
    })");
  const Precompiled precompiled = precompile(source);
  for (const auto& [threads, threadgroup] :
       std::vector<std::pair<Size, Size>>{{2048, 1024},
                                          {100, 7},
                                          {{37, 21, 3}, {5, 3, 2}},
                                          {{64, 32}, {16, 16}},
                                          {{2, 70000}, {2, 1}}}) {
    for (const std::string& kernel : source.kernel_names()) {
      const test::RunOptions options{
          .threads = threads, .threadgroup = threadgroup, .kernel = kernel};
      const auto result = [&](const Library& library) {
        return stream().read<std::uint32_t>(launch(library, options, {}, DType::uint32));
      };
      const std::vector<std::uint32_t> expected = result(source);
      const FakeCompiler missing(std::nullopt);
      EXPECT_EQ(result(Library::from_precompiled(precompiled.bytes)), expected)
          << kernel << " in threadgroups of width " << threadgroup.x;
    }
  }
}

TEST_P(PrecompiledLibrary, TakesBytesArguments) {
  if (is_metal()) GTEST_SKIP() << "Metal starts from the source, through the compiler";
  const Precompiled precompiled =
      precompile(test::load("kernel void add(device int* y, constant int& x) { y[0] += x; }"));
  const FakeCompiler missing(std::nullopt);
  const Function add = Library::from_precompiled(precompiled.bytes).function("add");
  const Array sum = zeros(stream(), {1}, DType::int32);
  for (const int term : {1, 20, 300}) {
    Dispatch dispatch(Threads(1), 1);
    dispatch.buffer(0, sum).bytes(1, std::as_bytes(std::span(&term, 1)));
    add.dispatch(stream(), dispatch);
  }
  EXPECT_THAT(stream().read<int>(sum), ElementsAre(321));
}

TEST_P(PrecompiledLibrary, NeedsTheCompilerOnlyForOtherConstants) {
  if (is_metal()) GTEST_SKIP() << "Metal starts from the source, through the compiler";
  const Library library = Library::from_precompiled(
      precompile(test::load(kConstants), {.constants = {value(1), value(2)}}).bytes);
  const auto result = [&](const char* kernel, int number) {
    return stream().read<int>(launch(
        library, {.threads = 1, .constants = value(number), .kernel = kernel}, {}, DType::int32));
  };
  {
    const FakeCompiler missing(std::nullopt);
    EXPECT_THAT(result("test", 1), ElementsAre(1));
    EXPECT_THAT(result("test", 2), ElementsAre(2));
    EXPECT_THAT(result("plain", 3), ElementsAre(7));
    EXPECT_EQ(library.kernels().size(), 2);
    EXPECT_EQ(library.function("test", value(2)).info().arguments.at(0).name, "y");
    EXPECT_REFUSED(compiler_failure, "not precompiled for kernel 'test'", result("test", 3));
  }
  EXPECT_THAT(result("test", 3), ElementsAre(3));
}

TEST_P(PrecompiledLibrary, KeepsItsIncludesForTheCompiler) {
  std::vector<std::byte> bytes;
  {
    test::TemporaryDirectory directory;
    directory.write("value.h", "#define VALUE 5");
    const auto path = directory.write(
        "k.metal", "#include \"value.h\"\nkernel void test(device int* y) { y[0] = VALUE; }");
    bytes = precompile(Library::from_file(path), {.targets = {}}).bytes;
  }
  EXPECT_THAT(stream().read<int>(
                  launch(Library::from_precompiled(bytes), {.threads = 1}, {}, DType::int32)),
              ElementsAre(5));
}

TEST(Precompile, ReportsProgressAndOmissions) {
  std::vector<std::size_t> remaining;
  const Precompiled result =
      precompile(test::load(kConstants),
                 {.targets = {"sm_80"}, .progress = [&](std::size_t done, std::size_t total) {
                    remaining.push_back(total - done);
                  }});
  EXPECT_THAT(result.omissions, ElementsAre(HasSubstr("kValue")));
  ASSERT_GT(remaining.size(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(remaining, std::greater()));
  EXPECT_EQ(remaining.back(), 0);
}

TEST(Precompile, RefusesUnknownNames) {
  const Library library = test::load(kConstants);
  EXPECT_REFUSED(invalid_argument, "sm_60", precompile(library, {.targets = {"sm_60"}}));
  EXPECT_REFUSED(invalid_argument, "native", precompile(library, {.targets = {"native"}}));
  EXPECT_REFUSED(unknown_function, "plain", precompile(library, {.kernels = {"plane"}}));
}

TEST(Precompile, RefusesEveryTruncationAndEveryDamagedByte) {
  constexpr std::size_t kVersionStart = 8;
  constexpr std::size_t kVersionEnd = 16;
  const std::vector<std::byte> bytes = precompile(test::load(kConstants), {.targets = {}}).bytes;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_REFUSED(invalid_library, "truncated",
                   Library::from_precompiled(std::span(bytes).first(at)));
    std::vector<std::byte> damaged = bytes;
    damaged[at] ^= std::byte{0x40};
    if (at >= kVersionStart && at < kVersionEnd) {
      EXPECT_REFUSED(unsupported_version, "Upgrade", Library::from_precompiled(damaged));
    } else {
      EXPECT_REFUSED(invalid_library, "", Library::from_precompiled(damaged));
    }
  }
}

}  // namespace
}  // namespace ingot
