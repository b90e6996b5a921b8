// Functions that stay calls: large ones, recursive ones, and those behind a pointer.
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(Calls);

TEST_P(Calls, ACalleeWorksForTheLanesThatCallIt) {
  const auto y = run<int>(R"(
    struct Pair { int count; float2 rest; };
    __attribute__((noinline)) Pair count(device int* y, thread int& total, Pair given, uint i) {
      if (i % 4 == 0) return {-1, given.rest};
      total += simd_sum(1);
      y[i] += 1000;
      given.count += 100;
      return given;
    }
    kernel void test(device int* y, uint i [[thread_position_in_grid]]) {
      int total = 0;
      Pair pair = {0, float2(0, i)};
      if (i % 2 == 0) pair = count(y, total, pair, i);
      y[i] += total + pair.count + int(pair.rest.y - i);
    })",
                          64);
  for (int i = 0; i < 64; ++i) EXPECT_EQ(y[i], (i % 2 == 1 ? 0 : i % 4 == 0 ? -1 : 1108)) << i;
}

TEST_P(Calls, ACalleeMayHaveABarrier) {
  const auto y = run<unsigned>(R"(
    __attribute__((noinline)) uint rotate(threadgroup uint* shared, uint t, uint value) {
      threadgroup_barrier(mem_flags::mem_threadgroup);
      shared[t] = value;
      threadgroup_barrier(mem_flags::mem_threadgroup);
      return shared[(t + 33) % 128];
    }
    kernel void test(device uint* y, uint t [[thread_position_in_grid]]) {
      threadgroup uint shared[128];
      y[t] = rotate(shared, t, rotate(shared, t, t));
    })",
                               {.threads = 128, .threadgroup = 128});
  for (unsigned t = 0; t < 128; ++t) EXPECT_EQ(y[t], (t + 66) % 128);
}

TEST_P(Calls, CodeGrowsWithTheSourceAndNotWithThePathsThroughIt) {
  // Inlining it all would take 2 ** 40 copies of f0.
  std::string source = "uint f0(uint x) { return x * x + 1; }\n";
  for (int level = 1; level <= 40; ++level) {
    const std::string callee = "f" + std::to_string(level - 1);
    source += "uint f" + std::to_string(level) + "(uint x) { return x % 2 ? " + callee +
              "(x / 2) + 1 : 3 * " + callee + "(x + 7); }\n";
  }
  const auto reference = [](const auto& self, int level, unsigned x) -> unsigned {
    if (level == 0) return x * x + 1;
    return x % 2 != 0 ? self(self, level - 1, x / 2) + 1 : 3 * self(self, level - 1, x + 7);
  };
  const auto y = run<unsigned>(
      source +
          "kernel void test(device uint* y, uint i [[thread_position_in_grid]]) { y[i] = f40(i); }",
      40);
  for (unsigned i = 0; i < y.size(); ++i) EXPECT_EQ(y[i], reference(reference, 40, i));
}

TEST_P(Calls, AMethodThatReturnsItsObjectStaysACallToo) {
  std::string source =
      "struct Number { uint x; thread Number& f0() { x = x * x + 1; return *this; }\n";
  for (int level = 1; level <= 16; ++level) {
    const std::string callee = "f" + std::to_string(level - 1) + "()";
    source += "thread Number& f" + std::to_string(level) + "() { " + callee + "." + callee +
              ".x ^= 5; return *this; }\n";
  }
  const auto reference = [](const auto& self, int level, unsigned x) -> unsigned {
    return level == 0 ? x * x + 1 : self(self, level - 1, self(self, level - 1, x)) ^ 5;
  };
  const auto y = run<unsigned>(source + R"(};
    kernel void test(device uint* y, uint i [[thread_position_in_grid]]) { y[i] = Number{i}.f16().x; })",
                               4);
  for (unsigned i = 0; i < y.size(); ++i) EXPECT_EQ(y[i], reference(reference, 16, i));
}

TEST_P(Calls, LanesRecurseToDepthsOfTheirOwn) {
  EXPECT_THAT(run<int>(R"(
    int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
    kernel void test(device int* y, uint i [[thread_position_in_grid]]) { y[i] = fibonacci(2 * i); })",
                       8),
              ElementsAre(0, 1, 3, 8, 21, 55, 144, 377));
}

TEST_P(Calls, EachLevelOfAMutualRecursionHasItsOwnArray) {
  EXPECT_THAT(run<int>(R"(
    int odd(int n, thread int* above);
    int even(int n, thread int* above) {
      int own[3] = {n, 2 * n, 3 * n};
      above[n % 3] += 1;
      return n == 0 ? 0 : odd(n - 1, own) + own[(n - 1) % 3];
    }
    int odd(int n, thread int* above) { return 10 * even(n, above); }
    kernel void test(device int* y, uint i [[thread_position_in_grid]]) {
      int top[3] = {};
      y[i] = even(i, top);
    })",
                       5),
              ElementsAre(0, 2, 25, 260, 2605));
}

TEST_P(Calls, ARecursionPastItsLimitFailsItsLaunchAlone) {
  if (is_metal()) GTEST_SKIP() << "the limit is that of Ingot's compiler";
  const Library library = load(R"(
    uint mix(uint n) { return n == 1 ? 1 : (mix(n - 1) * 3 ^ n) % 1000; }
    kernel void test(device const uint* depth, device uint* y) { *y = mix(*depth); })");
  const auto mixed = [&](unsigned depth) {
    return stream().read<unsigned>(
        launch(library, {.threads = 1}, {upload<unsigned>({depth})}, DType::uint32));
  };
  unsigned expected = 1;
  for (unsigned n = 2; n <= 32; ++n) expected = (expected * 3 ^ n) % 1000;
  EXPECT_REFUSED(limit_exceeded, "more than 32 calls deep", mixed(33));
  EXPECT_THAT(mixed(32), Each(expected));
}

TEST_P(Calls, LanesCallThroughPointersOfTheirOwn) {
  EXPECT_THAT(run<int>(R"(
    int twice(int x) { return 2 * x; }
    int square(int x) { return x * x; }
    int count(int) { return simd_sum(1); }
    using Step = int(int);
    __attribute__((noinline)) int apply(Step* step, int x) { return step ? step(x) : -1; }
    kernel void test(device int* y, uint i [[thread_position_in_grid]]) {
      Step* steps[] = {twice, square, count, nullptr};
      y[i] = apply(steps[i % 4], i);
    })",
                       11),
              ElementsAre(0, 1, 3, -1, 8, 25, 3, -1, 16, 81, 3));
}

}  // namespace
}  // namespace ingot::test
