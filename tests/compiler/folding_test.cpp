// Arithmetic on constants, which Clang carries out itself, gives what it gives at run time.
#include <gmock/gmock.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

using ::testing::_;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

INGOT_DEVICE_SUITE(Folding);

TEST_P(Folding, ShiftCountsWrapWhereverAConstantCanStand) {
  const std::string source = R"(
    enum : uint { kEnumerator = 5u << COUNT };
    constant uint kInitializer = 5u << COUNT;
    constant uint kFunctionConstant [[function_constant(0)]];
    constant uint kDerived = 5u << kFunctionConstant;
    template <uint N> uint argument() { return N; }
    template <int N> struct Member { static constant constexpr uint value = 5u << N; };
    template <int... N> constexpr uint folded() { return (5u << ... << N); }
    template <class T> constexpr uint compound(T x, long count) { return x <<= count; }
    struct Five { constexpr operator uint() const { return 5; } };
    kernel void test(device long* out) {
      *out++ = 5u << COUNT;
      *out++ = kEnumerator;
      *out++ = kInitializer;
      *out++ = kDerived;
      *out++ = argument<(5u << COUNT)>();
      *out++ = Member<COUNT>::value;
      *out++ = argument<folded<COUNT, 32>()>();
      *out++ = argument<compound(5u, COUNT)>();
      *out++ = argument<(Five() << COUNT)>();
      *out++ = argument<uint(5 << COUNT)>();
      int count;
      *out++ = 5u << (count = COUNT);
      constexpr int kNegative = -1000000 >> COUNT;
      constexpr long kLong = -3l << COUNT;
      *out++ = kNegative;
      *out++ = kLong;
    })";
  for (const int count : {3, 32, 33, 62, 64, -1}) {
    std::vector<std::int64_t> expected(11, 5U << (count & 31));
    expected.push_back(-1000000 >> (count & 31));
    expected.push_back(std::int64_t{-3} << (count & 63));
    const RunOptions options{
        .threads = 1,
        .outputs = expected.size(),
        .constants = FunctionConstants().set(0, static_cast<std::uint32_t>(count))};
    EXPECT_EQ(
        run<std::int64_t>("\n#define COUNT " + std::to_string(count) + "\n" + source, options),
        expected)
        << count;
  }
}

TEST_P(Folding, AQuotientThatDoesNotExistLeavesTheRestOfTheKernelAlone) {
  const auto output =
      run<int>(R"(
    constant int kZero [[function_constant(0)]];
    constant int kQuotient = 100 / kZero;
    kernel void test(device int* out) {
      int zero;
      // Whatever each quotient is, it has a lowest bit.
      if ((100 / 0 | 1) != 0) out[0] = 1;
      if ((100u % kZero | 1) != 0) out[1] = 2;
      if ((kQuotient | 1) != 0) out[2] = 3;
      if ((INT_MIN / -1 | 1) != 0) out[3] = 4;
      if ((100l / (zero = 0) | 1) != 0) out[4] = 5;
      for (int j = 0; j < 7 / kZero && j < 2; ++j) out[5] += 1;
      out[6] = 7;
    })",
               {.threads = 1, .outputs = 7, .constants = FunctionConstants().set(0, 0)});
  EXPECT_THAT(output, ElementsAre(1, 2, 3, 4, 5, _, 7));
}

TEST_P(Folding, ConversionsSaturate) {
  const auto output = run<std::int64_t>(
      R"(
    constant float kHuge [[function_constant(0)]];
    constant int kTable[] = {int(1e20f), int(-1e20f), int(NAN), int(kHuge)};
    kernel void test(device long* out) {
      for (int value : kTable) *out++ = value;
      *out++ = uint(-5.0f);
      *out++ = uchar(300.0f);
      *out++ = short(-HUGE_VALH);
      *out++ = long(NAN);
      *out++ = char2(float2(kHuge)).y;
    })",
      {.threads = 1, .outputs = 9, .constants = FunctionConstants().set(0, 1e30F)});
  using Limits = std::numeric_limits<int>;
  EXPECT_THAT(output,
              ElementsAre(Limits::max(), Limits::min(), 0, Limits::max(), 0, 255, -32768, 0, 127));
}

constexpr const char* kLiteralsInTemplates = R"(
    template <class T> bool is_tenth(T x) { return x == 0.1; }
    template <class T> struct Scale { static T of(T x) { auto y = 3.0 * x; return y + sizeof(y); } };
    kernel void test(device float* in, device float* out) {
      out[0] = is_tenth(in[0]);
      out[1] = Scale<float>::of(in[1]);
      out[2] = [](auto x) { return (x + 1.0) - 16777216.0L; }(in[2]);
    })";

TEST_P(Folding, ALiteralIsAFloatInATemplateToo) {
  const auto output =
      run<float>(kLiteralsInTemplates, {.threads = 1, .outputs = 3, .math = MathMode::safe},
                 std::vector{0.1F, 2.0F, 16777216.0F});
  EXPECT_THAT(output, ElementsAre(1, 10, 0));
}

TEST(Literals, BringNoDoubleIntoTheCode) {
  EXPECT_THAT(ptx_of(kLiteralsInTemplates), Not(HasSubstr(".f64")));
}

}  // namespace
}  // namespace ingot::test
