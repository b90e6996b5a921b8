// Operations that LLVM leaves undefined, or that a device would round differently from a Mac.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

INGOT_DEVICE_SUITE(DefinedBehaviour);

TEST_P(DefinedBehaviour, ADivisionByZeroLeavesTheTestOfItsDivisorAlone) {
  EXPECT_THAT(run<int>(R"(
    kernel void test(device const int* d, device int* y, uint i [[thread_position_in_grid]]) {
      y[i] = select(100 / d[i] + int(100u % uint(d[i])), -1, d[i] == 0);
    })",
                       4, std::vector{0, 7, -1, 0}),
              ElementsAre(-1, 16, 0, -1));
}

TEST_P(DefinedBehaviour, StoresOutliveADivisionByAConstantZero) {
  const auto y = run<int>(R"(
    constant int kDivisor [[function_constant(0)]];
    kernel void test(device int* y) {
      y[0] = 5;
      y[3] = 100 / kDivisor + 100 % kDivisor;
      y[1] = 6;
      y[2] = y[3] == y[3];
    })",
                          {.threads = 1, .outputs = 4, .constants = FunctionConstants().set(0, 0)});
  EXPECT_THAT(std::span(y).first(3), ElementsAre(5, 6, 1));
}

TEST_P(DefinedBehaviour, TheLeastIntegerOverMinusOneWraps) {
  constexpr int kLeast = std::numeric_limits<int>::min();
  EXPECT_THAT(run<int>(R"(
    kernel void test(device const int* x, device int* y) { y[0] = x[0] / x[1]; y[1] = x[0] % x[1]; })",
                       {.threads = 1, .outputs = 2}, std::vector{kLeast, -1}),
              ElementsAre(kLeast, 0));
}

TEST_P(DefinedBehaviour, TheLeastShortIsItsOwnNegationAndAbsoluteValue) {
  const auto y = run<int>(R"(
    kernel void test(device const short* x, device int* y, uint i [[thread_position_in_grid]]) {
      y[i] = i < 2 ? short(-x[i]) : abs(x[i - 2]);
    })",
                          4, std::vector<std::int16_t>{-32768, -5});
  EXPECT_THAT(y, ElementsAre(-32768, 5, -32768, 5));
}

TEST_P(DefinedBehaviour, AShiftCountWrapsWhetherOrNotItIsKnown) {
  EXPECT_THAT(
      run<unsigned>(R"(
    constant uint kBits [[function_constant(0)]];
    kernel void test(device const uint* bits, device uint* y) {
      y[0] = (1u << kBits) - 1;
      y[1] = (1u << bits[0]) - 1;
      y[2] = 256u >> (kBits + 4);
      y[3] = uint(1ul << (bits[0] + 35));
    })",
                    {.threads = 1, .outputs = 4, .constants = FunctionConstants().set(0, 32U)},
                    std::vector{32U}),
      ElementsAre(0, 0, 16, 8));
}

TEST_P(DefinedBehaviour, AnyByteButZeroIsTrue) {
  EXPECT_THAT(run<int>(R"(
    kernel void test(device const bool* x, device int* y, uint i [[thread_position_in_grid]]) {
      y[i] = x[i] ? 5 : 7;
    })",
                       4, std::vector<std::uint8_t>{0, 1, 2, 255}),
              ElementsAre(7, 5, 5, 5));
}

TEST_P(DefinedBehaviour, FastDivisionCopesWithLargeDivisors) {
  EXPECT_THAT(run<float>(R"(
    kernel void test(device const float* x, device float* y, uint i [[thread_position_in_grid]]) {
      y[i] = x[i] / x[i + 2];
    })",
                         2, std::vector{1e38F, -3e38F, 1e38F, -3e38F}),
              Each(::testing::FloatEq(1)));
}

TEST_P(DefinedBehaviour, AnIntegerBecomesABfloatWithOneRounding) {
  // The first three lie just beside a tie that a float would land on.
  constexpr std::int64_t kTie = (1 << 24) + (1 << 16);
  const std::vector<std::int64_t> x = {kTie + 1, -kTie - 1, kTie + (1 << 17) - 1, kTie, 0, -3};
  const std::vector<float> nearest = {0x1.02p24F, -0x1.02p24F, 0x1.02p24F, 0x1p24F, 0, -3};
  const auto y = run<float>(R"(
    kernel void test(device const long* x, device float* y, uint i [[thread_position_in_grid]]) {
      y[3 * i] = bfloat(int(x[i]));
      y[3 * i + 1] = bfloat(x[i] * (1L << 30));
      y[3 * i + 2] = bfloat(uint(abs(x[i])));
    })",
                            {.threads = x.size(), .outputs = 3 * x.size()}, x);
  for (std::size_t i = 0; i < x.size(); ++i) {
    EXPECT_THAT(std::span(y).subspan(3 * i, 3),
                ElementsAre(nearest[i], nearest[i] * 0x1p30F, std::abs(nearest[i])));
  }
}

TEST_P(DefinedBehaviour, ACopiedBoolKeepsItsByte) {
  EXPECT_THAT(run<std::uint8_t>(R"(
    template <class U, class T> U cast(T x) { return static_cast<U>(x); }
    kernel void test(const device bool* x, device bool* y, uint i [[thread_position_in_grid]]) {
      const bool held = cast<bool>(x[i]);
      y[i] = held;
      y[i + 3] = ((const device uchar*)x)[i];
    })",
                                {.threads = 3, .outputs = 6}, std::vector<std::uint8_t>{0, 2, 255}),
              ::testing::ElementsAre(0, 2, 255, 0, 1, 1));
}

}  // namespace
}  // namespace ingot::test
