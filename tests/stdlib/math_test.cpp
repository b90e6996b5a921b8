// Math functions against the host's double-precision library, within the specification's bounds.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <random>

#include "support/device_test.hpp"
#include "table.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Math);

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
constexpr float kSmallestNormal = std::numeric_limits<float>::min();
constexpr double kPi = std::numbers::pi;

struct Format {
  int digits;
  int min_exponent;
  double max;
};
constexpr Format kFloat{24, -126, std::numeric_limits<float>::max()};
constexpr Format kHalf{11, -14, 65504};
constexpr Format kBfloat{8, -126, 0x1.fep127};

double ulp(double value, Format format = kFloat) {
  const int exponent =
      std::max(value == 0 ? format.min_exponent : std::ilogb(value), format.min_exponent);
  return std::ldexp(1.0, exponent + 1 - format.digits);
}

/// The error allowed at an argument whose true result is given.
using Bound = std::function<double(double x, double result)>;

Bound ulps(double count, Format format = kFloat) {
  return [=](double, double result) { return count * ulp(result, format); };
}

struct Case {
  std::string expression;
  std::function<double(double, double)> reference;
  Bound bound;

  Case(std::string text, double (*unary)(double), Bound allowed)
      : Case(std::move(text), [=](double x, double) { return unary(x); }, std::move(allowed)) {}
  template <std::invocable<double, double> Binary>
  Case(std::string text, Binary binary, Bound allowed)
      : expression(std::move(text)), reference(binary), bound(std::move(allowed)) {}
};

struct Arguments {
  std::vector<float> x;
  std::vector<float> y;

  void add(float first, float second) {
    x.push_back(first);
    y.push_back(second);
  }
};

bool acceptable(double actual, double expected, double x, const Bound& bound, Format format) {
  if (std::isnan(expected) || std::isnan(actual)) return std::isnan(expected) && std::isnan(actual);
  if (std::isinf(expected)) return actual == expected;
  if (std::isinf(actual)) {
    return std::signbit(actual) == std::signbit(expected) &&
           std::abs(expected) + bound(x, expected) > format.max;
  }
  // Metal may flush a subnormal float.
  if (actual == 0 && std::abs(expected) < kSmallestNormal) return true;
  return std::abs(actual - expected) <= bound(x, expected);
}

void expect_accurate(const Stream& stream, const std::vector<Case>& cases,
                     const Arguments& arguments, MathMode mode = MathMode::fast,
                     Format format = kFloat) {
  const auto columns = Table("float", arguments.x.size())
                           .input("float", "x", arguments.x)
                           .input("float", "y", arguments.y)
                           .math(mode)
                           .evaluate<float>(stream, expressions_of(cases));
  for (std::size_t c = 0; c < cases.size(); ++c) {
    for (std::size_t i = 0; i < arguments.x.size(); ++i) {
      const float x = arguments.x[i];
      const float y = arguments.y[i];
      const double expected = cases[c].reference(x, y);
      if (acceptable(columns[c][i], expected, x, cases[c].bound, format)) continue;
      ADD_FAILURE() << std::hexfloat << cases[c].expression << " at x = " << x << ", y = " << y
                    << " is " << columns[c][i] << ", not " << expected;
      break;
    }
  }
}

/// Every pair of special values, then normal numbers of every magnitude and of moderate size.
Arguments whole_range() {
  Arguments arguments;
  const std::vector<float> special = {
      0,         0.5F, 1, 1.5F, 2, 2.5F, 3, 0.49999997F, 8388609, 88.7F, 1e38F, kSmallestNormal,
      kInfinity, kNaN};
  for (const float x : special) {
    for (const float y : special) {
      for (const float sign : {1.0F, -1.0F}) {
        arguments.add(sign * x, y);
        arguments.add(sign * x, -y);
      }
    }
  }
  std::mt19937 random(1);
  const auto between = [&](int low, int high) {
    const int exponent = std::uniform_int_distribution(low, high)(random);
    return std::ldexp(
        std::bit_cast<float>(static_cast<std::uint32_t>((random() & 0x807fffffU) | 0x3f800000U)),
        exponent);
  };
  for (int i = 0; i < 10000; ++i) {
    arguments.add(between(-126, 127), between(-126, 127));
    arguments.add(between(-6, 7), between(-6, 7));
    arguments.add(between(-1, 0), between(-2, 9));
  }
  return arguments;
}

Arguments interval(float low, float high) {
  Arguments arguments;
  std::mt19937 random(2);
  std::uniform_real_distribution<float> uniform(low, high);
  for (int i = 0; i < 20000; ++i) arguments.add(uniform(random), uniform(random));
  return arguments;
}

double exp10(double x) { return std::pow(10.0, x); }
double rsqrt(double x) { return 1 / std::sqrt(x); }
double sinpi(double x) {
  const double r = std::fmod(x, 2);
  return r == std::trunc(r) ? std::copysign(0, x) : std::sin(kPi * r);
}
double cospi(double x) {
  const double r = std::fmod(std::abs(x), 2);
  return r == 0.5 || r == 1.5 ? 0 : std::cos(kPi * r);
}
double tanpi(double x) { return sinpi(x) / cospi(x); }
double power(double x, double y) { return std::pow(x, y); }
double quotient(double x, double y) { return x / y; }

std::vector<Case> precise_exponentials(const std::string& prefix) {
  return {
      {prefix + "exp(x)", std::exp, ulps(4)},     {prefix + "exp2(x)", std::exp2, ulps(4)},
      {prefix + "exp10(x)", exp10, ulps(4)},      {prefix + "log(x)", std::log, ulps(4)},
      {prefix + "log2(x)", std::log2, ulps(4)},   {prefix + "log10(x)", std::log10, ulps(4)},
      {prefix + "sinh(x)", std::sinh, ulps(4)},   {prefix + "cosh(x)", std::cosh, ulps(4)},
      {prefix + "tanh(x)", std::tanh, ulps(5)},   {prefix + "asinh(x)", std::asinh, ulps(4)},
      {prefix + "acosh(x)", std::acosh, ulps(4)}, {prefix + "atanh(x)", std::atanh, ulps(5)},
      {prefix + "sqrt(x)", std::sqrt, ulps(0.5)}, {prefix + "rsqrt(x)", rsqrt, ulps(0.5)},
      {prefix + "pow(x, y)", power, ulps(16)},    {prefix + "divide(x, y)", quotient, ulps(0.5)},
  };
}

TEST_P(Math, PreciseExponentialsHoldUnderFastMath) {
  expect_accurate(stream(), precise_exponentials("precise::"), whole_range());
}

TEST_P(Math, UnqualifiedFunctionsArePreciseUnderSafeMath) {
  expect_accurate(stream(), precise_exponentials(""), whole_range(), MathMode::safe);
}

TEST_P(Math, PreciseTrigonometry) {
  expect_accurate(
      stream(),
      {
          {"precise::sin(x)", std::sin, ulps(4)},
          {"precise::cos(x)", std::cos, ulps(4)},
          {"precise::tan(x)", std::tan, ulps(6)},
          {"precise::sinpi(x)", sinpi, ulps(4)},
          {"precise::cospi(x)", cospi, ulps(4)},
          {"precise::tanpi(x)", tanpi, ulps(6)},
          {"precise::asin(x)", std::asin, ulps(4)},
          {"precise::acos(x)", std::acos, ulps(4)},
          {"precise::atan(x)", std::atan, ulps(5)},
          {"precise::atan2(x, y)", [](double x, double y) { return std::atan2(x, y); }, ulps(6)},
      },
      whole_range());
}

TEST_P(Math, ExactFunctions) {
  const auto single = [](double x) { return static_cast<float>(x); };
  expect_accurate(
      stream(),
      {
          {"floor(x)", std::floor, ulps(0)},
          {"ceil(x)", std::ceil, ulps(0)},
          {"trunc(x)", std::trunc, ulps(0)},
          {"rint(x)", std::rint, ulps(0)},
          {"round(x)", std::round, ulps(0)},
          {"fract(x)", [](double x, double) { return std::min(x - std::floor(x), 1 - 0x1p-24); },
           ulps(0.5)},
          {"fmod(x, y)", [](double x, double y) { return std::fmod(x, y); }, ulps(0)},
          {"fdim(x, y)", [](double x, double y) { return std::fdim(x, y); }, ulps(0.5)},
          {"fmin(x, y)", [](double x, double y) { return std::fmin(x, y); }, ulps(0)},
          {"fmax(x, y)", [](double x, double y) { return std::fmax(x, y); }, ulps(0)},
          {"fma(x, y, x)",
           [=](double x, double y) { return std::fma(single(x), single(y), single(x)); }, ulps(0)},
          {"nextafter(x, y)",
           [=](double x, double y) { return std::nextafter(single(x), single(y)); }, ulps(0)},
          {"ldexp(x, int(clamp(y, -300.0f, 300.0f)))",
           [](double x, double y) {
             return std::ldexp(x, static_cast<int>(std::fmin(std::fmax(y, -300), 300)));
           },
           ulps(0.5)},
          {"[=] { int e; return frexp(x, e); }()",
           [](double x, double) {
             int e = 0;
             return std::frexp(x, &e);
           },
           ulps(0)},
          {"[=] { float whole; return modf(x, whole); }()",
           [](double x, double) {
             double whole = 0;
             return std::modf(x, &whole);
           },
           ulps(0)},
          {"isnormal(x) ? ilogb(x) : 0",
           [](double x, double) { return std::isnormal(x) ? std::ilogb(x) : 0; }, ulps(0)},
      },
      whole_range());
}

TEST_P(Math, FastFunctionsOverTheWholeRange) {
  const Bound growing = [](double x, double result) {
    return (3 + std::floor(std::min(std::abs(2 * x), 512.0))) * ulp(result);
  };
  const auto logarithmic = [](double near_one, double elsewhere) -> Bound {
    return [=](double x, double result) {
      return x >= 0.5 && x <= 2 ? near_one : elsewhere * ulp(result);
    };
  };
  expect_accurate(stream(),
                  {
                      {"fast::exp(x)", std::exp, growing},
                      {"fast::exp2(x)", std::exp2, growing},
                      {"fast::log(x)", std::log, logarithmic(0x1p-21, 3.5)},
                      {"fast::log2(x)", std::log2, logarithmic(0x1p-22, 2.5)},
                      {"fast::log10(x)", std::log10, logarithmic(0x1p-22, 5)},
                      {"fast::rsqrt(x)", rsqrt, ulps(2)},
                      {"fast::sqrt(x)", std::sqrt, ulps(3)},
                      {"fast::tanh(x)", std::tanh, ulps(8)},
                  },
                  whole_range());
}

TEST_P(Math, FastFunctionsOnModerateArguments) {
  const Bound absolute = [](double, double) { return 0x1p-13; };
  const Bound relative = [](double, double result) { return 3e-5 * std::abs(result); };
  expect_accurate(
      stream(),
      {
          {"fast::sin(x)", std::sin, absolute},
          {"fast::cos(x)", std::cos, absolute},
          {"fast::sin(64 * x)", [](double x, double) { return std::sin(64 * x); }, absolute},
          {"fast::tan(x / 4)", [](double x, double) { return std::tan(x / 4); }, absolute},
          {"[=] { float c; return sincos(x, c) - c; }()",
           [](double x, double) { return std::sin(x) - std::cos(x); }, absolute},
          {"fast::sinh(x)", std::sinh, relative},
          {"fast::cosh(x)", std::cosh, relative},
          {"fast::exp10(x)", exp10, relative},
          {"fast::pow(x, y)", power, relative},
          {"fast::pow(x, rint(y))", [](double x, double y) { return std::pow(x, std::rint(y)); },
           relative},
          {"fast::divide(x, y)", quotient, ulps(2.5)},
      },
      interval(-3.14F, 3.14F));
}

TEST_P(Math, APowerThatAFloatHoldsIsExact) {
  Arguments arguments;
  for (int base = 2; base < 4096; ++base) {
    const auto x = static_cast<float>(base);
    for (int n = 0; std::pow(x, n) < 0x1p24; ++n) {
      arguments.add(x, static_cast<float>(n));
      arguments.add(-x / 64, static_cast<float>(n));
      arguments.add(x * x, static_cast<float>(n) / 2);
    }
  }
  for (int n = -120; n <= 120; ++n) arguments.add(2, static_cast<float>(n));
  const auto power = [](double x, double y) { return std::pow(x, y); };
  expect_accurate(stream(),
                  {
                      {"fast::pow(x, y)", power, ulps(0)},
                      {"precise::pow(x, y)", power, ulps(0)},
                      {"fast::powr(fabs(x), y)",
                       [](double x, double y) { return std::pow(std::abs(x), y); }, ulps(0)},
                      {"pow(x, 2.0f)", [](double x, double) { return x * x; }, ulps(0.5)},
                  },
                  arguments);
}

TEST_P(Math, FastPowKeepsTheSpecialCases) {
  Arguments arguments;
  for (const float x : {0.0F, 1.0F, 4.0F, kInfinity, kNaN}) {
    for (const float y : {0.0F, 0.5F, 1.0F, 1.5F, 2.0F, 3.0F, 17.0F, kInfinity, kNaN}) {
      for (const float sign : {1.0F, -1.0F}) {
        arguments.add(sign * x, y);
        arguments.add(sign * x, -y);
      }
    }
  }
  expect_accurate(stream(),
                  {{"fast::pow(x, y)", [](double x, double y) { return std::pow(x, y); }, ulps(0)}},
                  arguments);
}

TEST_P(Math, NarrowFmaRoundsOnce) {
  for (const auto& [type, format] : {std::pair{"half", kHalf}, std::pair{"bfloat", kBfloat}}) {
    // Each product lies halfway between two values of the type, so the tiny addend decides. A float
    // cannot hold the sum, and a double can.
    Arguments arguments;
    const int first = 1 << (format.digits - 1);
    for (int odd = first + 1; 3 * odd < 4 * first; odd += 2) {
      for (const float x : {std::ldexp(static_cast<float>(odd), 13 - format.digits),
                            -std::ldexp(static_cast<float>(odd), 13 - format.digits)}) {
        arguments.add(x, 0x1p-14F);
        arguments.add(x, -0x1p-14F);
        arguments.add(x, 0);
      }
    }
    const auto rounded = [format](double x, double y) {
      const double sum = x * 3 + y;
      return std::nearbyint(sum / ulp(sum, format)) * ulp(sum, format);
    };
    const std::string cast = type;
    expect_accurate(
        stream(),
        {{cast + "(fma(" + cast + "(x), " + cast + "(3), " + cast + "(y)))", rounded, ulps(0)},
         {"fma(" + cast + "2(x), " + cast + "2(3), " + cast + "2(y)).y", rounded, ulps(0)}},
        arguments);
  }
}

TEST_P(Math, EveryHalfIsWithinOneUlpUnderFastMath) {
  Arguments halves;
  for (int exponent = -24; exponent <= 5; ++exponent) {
    for (int mantissa = exponent == -24 ? 0 : 1024; mantissa < 2048; ++mantissa) {
      halves.add(std::ldexp(static_cast<float>(mantissa), exponent), 0);
      halves.add(-halves.x.back(), 0);
    }
  }
  const Bound one = ulps(1, kHalf);
  expect_accurate(stream(),
                  {
                      {"exp(half(x))", std::exp, one},
                      {"exp10(half(x))", exp10, one},
                      {"log(half(x))", std::log, one},
                      {"sin(half(x))", std::sin, one},
                      {"sinh(half(x))", std::sinh, one},
                      {"tanh(half2(x)).y", std::tanh, one},
                      {"sqrt(half(x))", std::sqrt, ulps(0.5, kHalf)},
                      {"rsqrt(half(x))", rsqrt, ulps(0.5, kHalf)},
                  },
                  halves, MathMode::fast, kHalf);
}

TEST_P(Math, EdgesThatKernelsRelyOn) {
  expect_facts(
      stream(),
      {
          {"exp(float4(-INFINITY, -1000, 0, 1000) * v)", {0, 0, 1, kInfinity}},
          {"tanh(float4(-INFINITY, -50, 0, 1e30f) * v)", {-1, -1, 0, 1}},
          {"pow(float4(-2, 0, 0, 1) * v.x, float4(0, 0, 2, INFINITY) * v.x)", {1, 1, 0, 1}},
          {"exp2(v)", {2, 4, 8, 16}},
          {"fract(half4(v) * -1e-6h)", {1 - 0x1p-11F}},
          {"nextafter(half4(v), half4(0, 9, 3, 9))", {1 - 0x1p-11F, 2 + 0x1p-9F, 3, 4 + 0x1p-8F}},
          {"[=] { int4 e; const float4 m = frexp(v, e); return m + float4(e); }()",
           {1.5, 2.5, 2.75, 3.5}},
          {"[=] { float4 whole; return modf(v * -0.75f, whole) * 10 + whole; }()",
           {-7.5, -6, -4.5, -3}},
          {"ldexp(v, two)", {4, 8, 12, 16}},
          {"median3(v, 2.5f, v.wzyx)", {2.5}},
      });
}

}  // namespace
}  // namespace ingot::test
