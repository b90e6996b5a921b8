#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <ingot/ingot.hpp>
#include <limits>

namespace ingot {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// IEEE 754's definition of a finite, positive binary number.
float decode(unsigned bits, int fraction_bits, int bias) {
  const int exponent = static_cast<int>(bits >> fraction_bits);
  const unsigned fraction = bits % (1U << fraction_bits);
  const unsigned significand = exponent == 0 ? fraction : fraction + (1U << fraction_bits);
  return std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - bias - fraction_bits);
}

template <class Narrow>
void check_every_finite_value(unsigned infinity_bits, int fraction_bits, int bias) {
  for (unsigned bits = 0; bits < infinity_bits; ++bits) {
    const float value = decode(bits, fraction_bits, bias);
    ASSERT_EQ(static_cast<float>(std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits))), value);
    ASSERT_EQ(Narrow(value).bits, bits);
    ASSERT_EQ(Narrow(-value).bits, bits | 0x8000);

    const unsigned exponent_only = bits >> fraction_bits << fraction_bits;
    const float step =
        decode(exponent_only + 1, fraction_bits, bias) - decode(exponent_only, fraction_bits, bias);
    const float tie = value + step / 2;
    ASSERT_EQ(Narrow(tie).bits, bits + bits % 2);
    ASSERT_EQ(Narrow(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(Narrow(std::nextafter(tie, kInfinity)).bits, bits + 1);
  }
}

TEST(Float16, ConvertsEveryValueAndRoundsTiesToEven) {
  check_every_finite_value<Float16>(0x7C00, 10, 15);
}

TEST(BFloat16, ConvertsEveryValueAndRoundsTiesToEven) {
  check_every_finite_value<BFloat16>(0x7F80, 7, 127);
}

TEST(NarrowFloats, KeepInfinityAndNan) {
  const auto nan_with_low_payload = std::bit_cast<float>(0x7F800001U);
  EXPECT_TRUE(std::isnan(static_cast<float>(Float16(nan_with_low_payload))));
  EXPECT_TRUE(std::isnan(static_cast<float>(BFloat16(nan_with_low_payload))));
  EXPECT_EQ(static_cast<float>(Float16(-kInfinity)), -kInfinity);
  EXPECT_EQ(static_cast<float>(Float16(1e30F)), kInfinity);
  EXPECT_EQ(static_cast<float>(BFloat16(kInfinity)), kInfinity);
  EXPECT_EQ(Float16(1e-30F).bits, 0);
}

TEST(DType, MatchesHostTypes) {
  EXPECT_EQ(dtype_of<bool>, DType::boolean);
  EXPECT_EQ(dtype_of<signed char>, DType::int8);
  EXPECT_EQ(dtype_of<unsigned short>, DType::uint16);
  EXPECT_EQ(dtype_of<long long>, DType::int64);
  EXPECT_EQ(size_of(DType::bfloat16), 2);
  EXPECT_EQ(size_of(DType::uint64), 8);
  EXPECT_EQ(to_string(DType::boolean), "bool");
}

}  // namespace
}  // namespace ingot
