// Integer functions of every width against 128-bit arithmetic on the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <random>
#include <type_traits>

#include "support/device_test.hpp"
#include "table.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Integers);

template <class T>
struct Reference {
  using Bits = std::make_unsigned_t<T>;
  using Signed = __int128_t;
  using Product = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  static constexpr int kWidth = std::numeric_limits<Bits>::digits;

  template <class Wide>
  static T saturate(Wide value) {
    return static_cast<T>(
        std::clamp<Wide>(value, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
  }

  static T reverse(Bits bits) {
    Bits reversed = 0;
    for (int i = 0; i < kWidth; ++i) reversed = reversed << 1 | (bits >> i & 1);
    return static_cast<T>(reversed);
  }

  struct Case {
    const char* expression;
    T (*expected)(T x, T y, T z);
  };

  static std::vector<Case> cases() {
    return {
        {"clz(x)", [](T x, T, T) -> T { return std::countl_zero<Bits>(x); }},
        {"ctz(x)", [](T x, T, T) -> T { return std::countr_zero<Bits>(x); }},
        {"popcount(x)", [](T x, T, T) -> T { return std::popcount<Bits>(x); }},
        {"reverse_bits(x)", [](T x, T, T) -> T { return reverse(x); }},
        {"rotate(x, y)", [](T x, T y, T) -> T { return std::rotl<Bits>(x, y & (kWidth - 1)); }},
        {"abs(x)", [](T x, T, T) -> T { return std::max(Signed{x}, -Signed{x}); }},
        {"absdiff(x, y)", [](T x, T y, T) -> T { return Signed{std::max(x, y)} - std::min(x, y); }},
        {"addsat(x, y)", [](T x, T y, T) -> T { return saturate(Signed{x} + y); }},
        {"subsat(x, y)", [](T x, T y, T) -> T { return saturate(Signed{x} - y); }},
        {"hadd(x, y)", [](T x, T y, T) -> T { return (Signed{x} + y) >> 1; }},
        {"rhadd(x, y)", [](T x, T y, T) -> T { return (Signed{x} + y + 1) >> 1; }},
        {"mulhi(x, y)", [](T x, T y, T) -> T { return Product{x} * y >> kWidth; }},
        {"madhi(x, y, z)", [](T x, T y, T z) -> T { return (Product{x} * y >> kWidth) + z; }},
        {"madsat(x, y, z)", [](T x, T y, T z) -> T { return saturate(Product{x} * y + z); }},
        {"min3(x, y, z)", [](T x, T y, T z) -> T { return std::min({x, y, z}); }},
        {"max3(x, y, z)", [](T x, T y, T z) -> T { return std::max({x, y, z}); }},
        {"median3(x, y, z)",
         [](T x, T y, T z) -> T { return std::clamp(x, std::min(y, z), std::max(y, z)); }},
        {"extract_bits(x, 2, 5)",
         [](T x, T, T) -> T { return (x >> 2 & 31) - (std::is_signed_v<T> ? x >> 1 & 32 : 0); }},
        {"extract_bits(x, 0, 8 * sizeof(x)) ^ extract_bits(y, 3, 0)",
         [](T x, T, T) -> T { return x; }},
        {"insert_bits(x, y, 3, 4)",
         [](T x, T y, T) -> T { return (x & ~T{0x78}) | (y & 15) << 3; }},
        {"insert_bits(insert_bits(x, y, 0, 8 * sizeof(x)), z, 1, 0)",
         [](T, T y, T) -> T { return y; }},
        {"(vec<decltype(+x), 2>(x) >> 1).y", [](T x, T, T) -> T { return x >> 1; }},
        {"(vec<remove_cv_t<decltype(x)>, 3>(x) << y).z",
         [](T x, T y, T) -> T { return Product{x} << (y & (kWidth - 1)); }},
    };
  }
};

template <class T>
void check(const Stream& stream, const std::string& type) {
  constexpr T kMin = std::numeric_limits<T>::min();
  constexpr T kMax = std::numeric_limits<T>::max();
  const std::vector<T> edges = {0, 1, 2, static_cast<T>(-1), kMin, kMin + 1, kMax, kMax / 2};
  std::mt19937_64 random(3);
  const auto draw = [&] {
    std::vector<T> values(4096);
    for (T& value : values) {
      const auto bits = static_cast<T>(random());
      value = random() % 3 == 0 ? edges[random() % edges.size()]
                                : static_cast<T>(bits >> random() % (8 * sizeof(T)));
    }
    return values;
  };
  const std::vector<T> x = draw();
  const std::vector<T> y = draw();
  const std::vector<T> z = draw();
  const auto cases = Reference<T>::cases();
  const auto columns = Table(type, x.size())
                           .input(type, "x", x)
                           .input(type, "y", y)
                           .input(type, "z", z)
                           .template evaluate<T>(stream, expressions_of(cases));
  for (std::size_t c = 0; c < cases.size(); ++c) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      ASSERT_EQ(+columns[c][i], +cases[c].expected(x[i], y[i], z[i]))
          << type << ' ' << cases[c].expression << " of " << +x[i] << ", " << +y[i] << ", "
          << +z[i];
    }
  }
}

TEST_P(Integers, Signed) {
  check<std::int8_t>(stream(), "char");
  check<std::int16_t>(stream(), "short");
  check<std::int32_t>(stream(), "int");
  check<std::int64_t>(stream(), "long");
}

TEST_P(Integers, Unsigned) {
  check<std::uint8_t>(stream(), "uchar");
  check<std::uint16_t>(stream(), "ushort");
  check<std::uint32_t>(stream(), "uint");
  check<std::uint64_t>(stream(), "ulong");
}

TEST_P(Integers, VectorsAndMixedArguments) {
  expect_facts(stream(), {
                             {"clz(ushort4(v))", {15, 14, 14, 13}},
                             {"clamp(int4(v), 2, 3)", {2, 2, 3, 3}},
                             {"absdiff(char4(v), char4(-127))", {128, 129, 130, 131}},
                             {"mad24(int4(v), -3, two)", {-1, -4, -7, -10}},
                             {"extract_bits(uint4(v), 1, two)", {0, 1, 1, 2}},
                             {"min(uint(two), 7)", {2}},
                             {"max(short(-two), size_t(0)) > 9", {1}},
                         });
}

}  // namespace
}  // namespace ingot::test
