// Arithmetic that C++ leaves undefined or that a CPU lacks. Operands come from buffers, so that
// the generated code is tested and not the constant folder.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "support/device_test.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Scalars);

using Long = std::int64_t;
constexpr int kIntMin = std::numeric_limits<int>::min();
constexpr int kIntMax = std::numeric_limits<int>::max();

TEST_P(Scalars, ShiftCountsWrapAtTheOperandsWidth) {
  const std::vector counts = {0, 1, 31, 32, 33, 63, 64, 65, -1, 1000};
  const auto output = run<Long>(R"(
    kernel void test(device int* counts, device long* out, uint i [[thread_position_in_grid]]) {
      out += 5 * i;
      *out++ = 0x80000003u << counts[i];
      *out++ = 0x80000003u >> counts[i];
      *out++ = -1000000 >> counts[i];
      *out++ = 5ul << counts[i];
      *out++ = (-1l << 62) >> counts[i];
    })",
                                {.threads = counts.size(), .outputs = 5 * counts.size()}, counts);
  std::vector<Long> expected;
  for (const int count : counts) {
    expected.insert(expected.end(), {0x80000003U << (count & 31), 0x80000003U >> (count & 31),
                                     -1000000 >> (count & 31), Long{5} << (count & 63),
                                     -(Long{1} << 62) >> (count & 63)});
  }
  EXPECT_EQ(output, expected);
}

TEST_P(Scalars, DivisionIsExactAndNeverTraps) {
  std::vector<int> dividends;
  std::vector<int> divisors;
  for (const int dividend : {0, 7, -7, 16777217, kIntMax, kIntMax - 1, kIntMin, -1}) {
    for (const int divisor : {0, 1, -1, 2, -2, 3, 16777217, kIntMax, kIntMin}) {
      dividends.push_back(dividend);
      divisors.push_back(divisor);
    }
  }
  const auto output = run<Long>(
      R"(
    kernel void test(device int* a, device int* b, device long* out,
                     uint i [[thread_position_in_grid]]) {
      out += 8 * i;
      *out++ = a[i] / b[i];
      *out++ = uint(a[i]) / uint(b[i]);
      *out++ = uint(a[i]) % uint(b[i]);
      *out++ = (long(a[i]) << 32) / b[i];
      // Only to see that they do not trap: by a uniform zero, and of uniform operands.
      *out++ = a[i] % b[i];
      *out++ = a[i] / b[0];
      *out++ = a[54] / b[2];
      *out++ = ulong(a[9]) % ulong(b[0]);
    })",
      {.threads = divisors.size(), .outputs = 8 * divisors.size()}, dividends, divisors);
  for (std::size_t i = 0; i < divisors.size(); ++i) {
    const int a = dividends[i];
    const int b = divisors[i];
    if (b == 0 || (a == kIntMin && b == -1)) continue;
    const auto first = output.begin() + 8 * i;
    EXPECT_EQ(std::vector(first, first + 4),
              (std::vector<Long>{a / b, unsigned(a) / unsigned(b), unsigned(a) % unsigned(b),
                                 (Long{a} << 32) / b}))
        << a << " / " << b;
  }
}

template <class T>
Long saturated(float value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<float>(Limits::min())) return Limits::min();
  return static_cast<Long>(value >= static_cast<float>(Limits::max()) ? Limits::max()
                                                                      : static_cast<T>(value));
}

TEST_P(Scalars, ConversionToIntegersTruncatesAndSaturates) {
  const float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> values = {0.99F,   -0.99F,   -1.5F, 127.9F,   300,       -300,
                                     70000,   0x1p31F,  3e9F,  -3e9F,    0x1p32F,   0x1p63F,
                                     1.5e19F, -1.5e19F, 1e30F, infinity, -infinity, std::nanf("")};
  const auto output = run<Long>(R"(
    kernel void test(device float* in, device long* out, uint i [[thread_position_in_grid]]) {
      float x = in[i];
      long results[] = {char(x), uchar(x), short(x), ushort(x), int(x), uint(x), long(x),
                        long(ulong(x))};
      for (int k = 0; k < 8; ++k) out[8 * i + k] = results[k];
    })",
                                {.threads = values.size(), .outputs = 8 * values.size()}, values);
  auto first = output.begin();
  for (const float x : values) {
    EXPECT_EQ(
        std::vector(first, first + 8),
        (std::vector{saturated<std::int8_t>(x), saturated<std::uint8_t>(x),
                     saturated<std::int16_t>(x), saturated<std::uint16_t>(x), saturated<int>(x),
                     saturated<unsigned>(x), saturated<Long>(x), saturated<std::uint64_t>(x)}))
        << x;
    first += 8;
  }
}

constexpr const char* kShortVectors = R"(
    kernel void test(device float2* in, device int4* out, uint i [[thread_position_in_grid]]) {
      out[i] = int4(int2(ushort2(in[i])), int2(char2(in[i])));
    })";

TEST_P(Scalars, VectorsSaturateToShortIntegersToo) {
  const std::vector<float> values = {7.9F, -200, 70000, std::nanf("")};
  EXPECT_EQ(run<int>(kShortVectors, {.threads = 2, .outputs = 8}, values),
            (std::vector{7, 0, 7, -128, 65535, 0, 127, 0}));
}

TEST(CudaScalars, FloatsBecomeIntegersOfAtLeast32Bits) {
  const std::string ptx = ptx_of(kShortVectors);
  EXPECT_NE(ptx.find("cvt.rzi.u32"), std::string::npos);
  for (const char* narrow : {"cvt.rzi.u16", "cvt.rzi.s16", "cvt.rzi.u8", "cvt.rzi.s8"}) {
    EXPECT_EQ(ptx.find(narrow), std::string::npos) << narrow;
  }
}

constexpr const char* kShortClamp = R"(
    kernel void test(device const short* in, device int* out, uint i [[thread_position_in_grid]]) {
      const short floored = max(in[i], short(-3));
      out[i] = floored + 1000 * min(uchar(floored), uchar(in[i] >> 8));
    })";

TEST_P(Scalars, ShortExtremesKeepTheirSignedness) {
  const std::vector<std::int16_t> values = {-35, -3, -2, 0x7f80, 0x0102};
  EXPECT_EQ(run<int>(kShortClamp, values.size(), values),
            (std::vector{252997, 252997, 253998, 159640, 1258}));
}

TEST(CudaScalars, ExtremesHaveAtLeast32Bits) {
  const std::string ptx = ptx_of(kShortClamp);
  EXPECT_NE(ptx.find("max.s32"), std::string::npos);
  for (const char* narrow : {"max.s16", "min.u16"}) {
    EXPECT_EQ(ptx.find(narrow), std::string::npos) << narrow;
  }
}

/// Rounds ties to even, as the default mode of `nearbyint` does.
float rounded(float value, int digits, int lowest_exponent) {
  const int unit = std::max(std::ilogb(value), lowest_exponent) - digits + 1;
  return std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
}

float to_half(float value) { return rounded(value, 11, -14); }
float to_bfloat(float value) { return rounded(value, 8, -126); }

TEST_P(Scalars, NarrowFloatsRoundTiesToEvenAfterEachOperation) {
  std::vector<float> values;
  for (const float scale : {1.0F, -64.0F, 0x1p-17F}) {
    for (int step = 0; step < 100; ++step) values.push_back(scale * (1 + step * 0x1p-12F));
  }
  const auto output = run<float>(
      R"(
    kernel void test(device float* in, device float4* out, uint i [[thread_position_in_grid]]) {
      half h = half(in[i]);
      bfloat b = bfloat(in[i]);
      out[i] = float4(h, b, half(h * 1.3125h), bfloat(b * 1.3125bf));
    })",
      {.threads = values.size(), .outputs = 4 * values.size(), .math = MathMode::safe}, values);
  auto first = output.begin();
  for (const float x : values) {
    ASSERT_EQ(std::vector(first, first + 4),
              (std::vector{to_half(x), to_bfloat(x), to_half(to_half(x) * 1.3125F),
                           to_bfloat(to_bfloat(x) * 1.3125F)}))
        << std::hexfloat << x;
    first += 4;
  }
}

TEST_P(Scalars, BfloatKeepsNanAndOverflowsToInfinity) {
  // Rounding by addition alone would carry these two NaNs into infinity and into zero.
  const std::vector values = {std::bit_cast<float>(0x7F800001U), std::bit_cast<float>(0xFFFFFFFFU),
                              std::numeric_limits<float>::max()};
  const auto output = run<BFloat16>(R"(
    kernel void test(device float* in, device bfloat* out, uint i [[thread_position_in_grid]]) {
      out[i] = bfloat(in[i]);
    })",
                                    values.size(), values);
  EXPECT_GT(output[0].bits & 0x7FFF, 0x7F80);
  EXPECT_GT(output[1].bits & 0x7FFF, 0x7F80);
  EXPECT_EQ(output[2].bits, 0x7F80);
}

TEST_P(Scalars, TheLowBitsOfAFloatAreStoredAsBits) {
  const auto bytes = run<std::uint8_t>(R"(
    kernel void test(device const float* in, device uchar* out) {
      out[0] = as_type<uint>(in[0] + 0x1p23f);
      out[4] = as_type<ushort>(half(in[1]) + 1024.0h);
      *(device ushort*)(out + 2) = as_type<uint>(in[2] + 0x1p23f);
    })",
                                       {.threads = 1, .outputs = 5}, std::vector{3.F, 5.F, 263.F});
  EXPECT_EQ(bytes[0], 3);
  EXPECT_EQ(bytes[2] | bytes[3] << 8, 263);
  EXPECT_EQ(bytes[4], 5);
}

}  // namespace
}  // namespace ingot::test
