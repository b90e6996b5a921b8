#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

INGOT_OPERATION_SUITE(Elementwise);

struct Unary {
  const char* name;
  Array (*operation)(const Stream&, const Array&);
  double (*reference)(double);
  double absolute = 1e-37;
};

struct Binary {
  const char* name;
  Array (*operation)(const Stream&, const Array&, const Array&);
  double (*reference)(double, double);
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define UNARY(name, formula, ...)                                        \
  Unary {                                                                \
    #name, name, [](double x) -> double { return formula; }, __VA_ARGS__ \
  }
#define BINARY(name, formula)                                         \
  Binary {                                                            \
    #name, name, [](double a, double b) -> double { return formula; } \
  }
// NOLINTEND(bugprone-macro-parentheses)

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double with_nan(double a, double b, double value) {
  return std::isnan(a) || std::isnan(b) ? kNan : value;
}

const std::array kRealFunctions = {
    UNARY(reciprocal, 1 / x),
    UNARY(sqrt, std::sqrt(x)),
    UNARY(rsqrt, 1 / std::sqrt(x)),
    UNARY(exp, std::exp(x)),
    UNARY(expm1, std::expm1(x)),
    UNARY(log, std::log(x)),
    UNARY(log2, std::log2(x)),
    UNARY(log10, std::log10(x)),
    UNARY(log1p, std::log1p(x)),
    UNARY(erf, std::erf(x)),
    UNARY(sin, std::sin(x)),
    UNARY(cos, std::cos(x)),
    UNARY(tan, std::tan(x)),
    UNARY(tanh, std::tanh(x)),
    UNARY(sigmoid, logistic(x)),
    UNARY(silu, x* logistic(x)),
    UNARY(gelu, x* std::erfc(-x / std::numbers::sqrt2) / 2, 2e-7),
    UNARY(gelu_tanh, x * (1 + std::tanh(0.7978846 * (x + 0.044715 * x * x * x))) / 2, 2e-7),
};

const std::array kExactFunctions = {
    UNARY(negative, -x),
    UNARY(abs, std::abs(x)),
    UNARY(sign, x > 0   ? 1
                : x < 0 ? -1
                        : x),
    UNARY(square, x* x),
    UNARY(floor, std::floor(x)),
    UNARY(ceil, std::ceil(x)),
    UNARY(round, std::nearbyint(x)),
    UNARY(relu, x < 0 ? 0 : x),
};

const std::array kArithmetic = {
    BINARY(add, a + b),
    BINARY(subtract, a - b),
    BINARY(multiply, a* b),
    BINARY(minimum, with_nan(a, b, std::min(a, b))),
    BINARY(maximum, with_nan(a, b, std::max(a, b))),
};

const std::array kPredicates = {
    BINARY(equal, a == b),
    BINARY(not_equal, a != b),
    BINARY(less, a < b),
    BINARY(less_equal, a <= b),
    BINARY(greater, a > b),
    BINARY(greater_equal, a >= b),
    BINARY(logical_and, a != 0 && b != 0),
    BINARY(logical_or, a != 0 || b != 0),
};

Host edge_values() {
  std::vector<double> values = {0,     1,  -1,  0.5,       2.5,        1e-6,
                                -1e-3, 60, -60, kInfinity, -kInfinity, kNan};
  for (int i = -80; i <= 80; ++i) values.push_back(i * 0.0931);
  return {{values.size()}, values};
}

TEST_P(Elementwise, RealFunctions) {
  for (const DType dtype : kFloats) {
    const Sample x = place(edge_values(), dtype);
    for (const auto& [name, operation, reference, absolute] : kRealFunctions) {
      const Host expected =
          tabulate(x.shape, [&](const Index& i) { return rounded(reference(x(i)), dtype); });
      const double ulps = dtype == DType::float32 ? 8 : 1;
      EXPECT_TRUE(matches(operation(stream(), x.array), dtype, expected,
                          {ulps * epsilon(dtype), dtype == DType::float16 ? 2e-7 : absolute}))
          << name;
    }
  }
}

TEST_P(Elementwise, ShortGeluErrsByLittleMoreThanItsRounding) {
  const Host values =
      tabulate({8192}, [](const Index& i) { return static_cast<double>(i[0]) / 256 - 16; });
  for (const DType dtype : {DType::float16, DType::bfloat16}) {
    const Sample x = place(values, dtype);
    const Host exact = tabulate(
        x.shape, [&](const Index& i) { return x(i) * std::erfc(-x(i) / std::numbers::sqrt2) / 2; });
    EXPECT_TRUE(matches(gelu(stream(), x.array), dtype, exact, {epsilon(dtype) / 2 + 6e-5, 6e-8}));
  }
}

TEST_P(Elementwise, SaturatingFunctionsSaturate) {
  const Array x = array<float>(stream(), {-60, 0, 60});
  EXPECT_THAT(stream().read<float>(tanh(stream(), x)), ElementsAre(-1, 0, 1));
  EXPECT_THAT(stream().read<float>(gelu_tanh(stream(), x)), ElementsAre(0, 0, 60));
  EXPECT_THAT(stream().read<float>(gelu(stream(), x)), ElementsAre(0, 0, 60));
}

TEST_P(Elementwise, FunctionsThatKeepTheDType) {
  for (const DType dtype : {DType::bfloat16, DType::int8, DType::uint32}) {
    const Sample x =
        is_float(dtype) ? place(edge_values(), dtype) : sample({70}, dtype, {{}, -128, 127});
    for (const Unary& function : kExactFunctions) {
      const Host expected = tabulate(
          x.shape, [&](const Index& i) { return rounded(function.reference(x(i)), dtype); });
      EXPECT_TRUE(matches(function.operation(stream(), x.array), dtype, expected)) << function.name;
    }
  }
}

TEST_P(Elementwise, EveryPairOfEdgeValues) {
  Host column = edge_values();
  column.shape = {column.values.size(), 1};
  const Sample a = place(column, DType::float32);
  const Sample b = place(edge_values(), DType::float32);
  const auto check = [&](const Binary& function, DType dtype, Tolerance tolerance = {}) {
    const Host expected = tabulate({a.values.size(), b.values.size()}, [&](const Index& i) {
      return rounded(function.reference(a(i), b(i)), dtype);
    });
    EXPECT_TRUE(matches(function.operation(stream(), a.array, b.array), dtype, expected, tolerance))
        << function.name;
  };
  for (const Binary& function : kArithmetic) check(function, DType::float32);
  for (const Binary& function : kPredicates) check(function, DType::boolean);
  check(BINARY(divide, a / b), DType::float32);
  check(BINARY(power, std::pow(a, b)), DType::float32, {2e-6, 1e-37});
  check(BINARY(sigmoid_multiply, logistic(a) * b), DType::float32, {1e-6, 1e-37});
}

TEST_P(Elementwise, RandomViewsAndDTypes) {
  for (int round = 0; round < 40; ++round) {
    const Shape shape = pick_shape(pick(0, 4), round % 4 == 0 ? 19 : 5);
    Index smaller(shape.lengths().begin() + pick(0, shape.rank()), shape.lengths().end());
    for (std::int64_t& length : smaller) length = pick(0, 2) == 0 ? 1 : length;
    const Sample a = sample(shape, kDTypes[pick(0, 11)], {Layout::broadcast, -100, 100});
    const Sample b = sample(smaller, kDTypes[pick(0, 11)], {Layout::strided, -100, 100});
    const DType dtype = promote(a.array.dtype(), b.array.dtype());
    const Binary& function = kArithmetic[round % kArithmetic.size()];
    if (dtype == DType::uint64 && function.operation == subtract) continue;
    const Host expected = tabulate(shape, [&](const Index& i) {
      return rounded(function.reference(rounded(a(i), dtype), rounded(b(i), dtype)), dtype);
    });
    EXPECT_TRUE(matches(function.operation(stream(), a.array, b.array), dtype, expected))
        << function.name << " in round " << round;
  }
}

TEST_P(Elementwise, LongRowsWithTailsAndOffsets) {
  for (const DType dtype : {DType::uint8, DType::bfloat16}) {
    const Sample x = sample({70'003}, dtype);
    for (const std::int64_t start : {0, 1, 16}) {
      const Array part = slice(stream(), x.array, {start}, {70'003});
      const Host expected = tabulate(
          part.shape(), [&](const Index& i) { return rounded(x({i[0] + start}) + 3, dtype); });
      EXPECT_TRUE(matches(add_scalar(stream(), part, 3), dtype, expected));
    }
    const Sample rows = sample({70, 1024}, dtype);
    for (const Shape& shape : {Shape{1024}, Shape{70, 1}}) {
      const Sample other = sample(shape, dtype);
      const Host expected =
          tabulate(rows.shape, [&](const Index& i) { return rounded(rows(i) + other(i), dtype); });
      EXPECT_TRUE(matches(add(stream(), rows.array, other.array), dtype, expected));
    }
  }
}

TEST_P(Elementwise, LargeTransposedOperands) {
  const Sample a = sample({3, 117, 131}, DType::int32, {Layout::contiguous, -1e6, 1e6});
  const Sample b = sample({131, 3, 117}, DType::int32);
  const Array turned = transpose(stream(), a.array, {2, 0, 1});
  EXPECT_TRUE(
      matches(add(stream(), turned, b.array), DType::int32,
              tabulate(b.shape, [&](const Index& i) { return a({i[1], i[2], i[0]}) + b(i); })));
  const Array stacked = zeros(stream(), {3, 131, 117}, DType::int32);
  assign(stream(), swap_axes(stream(), stacked, 1, 2), a.array);
  EXPECT_TRUE(matches(stacked, DType::int32, tabulate(stacked.shape(), [&](const Index& i) {
                        return a({i[0], i[2], i[1]});
                      })));
}

TEST_P(Elementwise, TransposedOperandsOfEachSizeMeetRowsColumnsAndReversals) {
  constexpr std::int64_t kRows = 523;
  constexpr std::int64_t kColumns = 97;
  for (const DType dtype : {DType::uint8, DType::int16, DType::int64}) {
    const Sample turned = sample({kColumns, kRows}, dtype, {Layout::contiguous, 0, 40});
    const Sample row = sample({kColumns}, dtype, {Layout::contiguous, 0, 40});
    const Sample column = sample({kRows, 1}, dtype, {Layout::contiguous, 0, 40});
    const Array x = transpose(stream(), turned.array);
    const auto expected = [&](const auto& element) { return tabulate({kRows, kColumns}, element); };
    EXPECT_TRUE(matches(add(stream(), x, row.array), dtype, expected([&](const Index& i) {
                          return turned({i[1], i[0]}) + row({i[1]});
                        })));
    EXPECT_TRUE(matches(add(stream(), x, column.array), dtype, expected([&](const Index& i) {
                          return turned({i[1], i[0]}) + column({i[0], 0});
                        })));
    const Array reversed = Array::strided(x.buffer(), dtype, x.shape(), {-1, kRows},
                                          x.byte_offset() + (kRows - 1) * size_of(dtype));
    EXPECT_TRUE(matches(add(stream(), x, reversed), dtype, expected([&](const Index& i) {
                          return turned({i[1], i[0]}) + turned({i[1], kRows - 1 - i[0]});
                        })));
  }
}

TEST(Promotion, FollowsTheLattice) {
  using enum DType;
  for (const auto& [a, b, expected] :
       std::initializer_list<std::array<DType, 3>>{{boolean, uint8, uint8},
                                                   {uint8, int32, int32},
                                                   {uint32, int32, int64},
                                                   {int8, uint8, int16},
                                                   {uint16, int8, int32},
                                                   {uint64, int8, float32},
                                                   {int64, float16, float16},
                                                   {float16, bfloat16, float32},
                                                   {uint16, uint64, uint64},
                                                   {bfloat16, float32, float32},
                                                   {int64, uint32, int64}}) {
    EXPECT_EQ(promote(a, b), expected);
    EXPECT_EQ(promote(b, a), expected);
  }
}

TEST_P(Elementwise, DivisionRoundsDown) {
  constexpr int kLowest = std::numeric_limits<int>::min();
  const Array a = array<int>(stream(), {-7, 7, -7, 7, 6, 5, kLowest});
  const Array b = array<int>(stream(), {2, -2, -2, 2, -3, 0, -1});
  EXPECT_THAT(stream().read<int>(floor_divide(stream(), a, b)),
              ElementsAre(-4, -4, 3, 3, -2, 0, kLowest));
  EXPECT_THAT(stream().read<int>(remainder(stream(), a, b)), ElementsAre(1, -1, -1, 1, 0, 0, 0));
  const Array x = array<float>(stream(), {-7, 7.5, 1, 1});
  const Array y = array<float>(stream(), {2, -2, 0.1F, 0});
  EXPECT_THAT(stream().read<float>(floor_divide(stream(), x, y)),
              ElementsAre(-4, -4, 9, kInfinity));
  EXPECT_THAT(stream().read<float>(remainder(stream(), x, y)),
              ElementsAre(1, -0.5, std::fmod(1.0F, 0.1F), ::testing::IsNan()));
  EXPECT_TRUE(matches(divide(stream(), slice(stream(), a, {0}, {2}), slice(stream(), b, {0}, {2})),
                      DType::float32, {{2}, {-3.5, -3.5}}));
}

TEST_P(Elementwise, IntegersAreExact) {
  const Array base = array<std::int64_t>(stream(), {3, -2, 5, 1, -1, 0});
  const Array exponent = array<std::int64_t>(stream(), {39, 3, -1, -5, -3, 0});
  EXPECT_THAT(stream().read<std::int64_t>(power(stream(), base, exponent)),
              ElementsAre(4052555153018976267, -8, 0, 1, -1, 1));
  const Array big = full(stream(), {1}, (std::int64_t{1} << 60) + 1, DType::int64);
  EXPECT_THAT(stream().read<std::int64_t>(add_scalar(stream(), big, (std::int64_t{1} << 60) + 2)),
              ElementsAre((std::int64_t{1} << 61) + 3));

  const Array x = array<std::int8_t>(stream(), {-96, 5, -3, 12});
  const Array y = array<std::int8_t>(stream(), {2, 8, -1, 10});
  const auto read = [&](const Array& array) { return stream().read<int>(array); };
  EXPECT_THAT(read(left_shift(stream(), x, y)), ElementsAre(-128, 0, 0, 0));
  EXPECT_THAT(read(right_shift(stream(), x, y)), ElementsAre(-24, 0, -1, 0));
  EXPECT_THAT(read(bitwise_and(stream(), x, y)), ElementsAre(0, 0, -3, 8));
  EXPECT_THAT(read(bitwise_or(stream(), x, y)), ElementsAre(-94, 13, -1, 14));
  EXPECT_THAT(read(bitwise_xor(stream(), x, y)), ElementsAre(-94, 13, 2, 6));
  EXPECT_THAT(read(bitwise_not(stream(), x)), ElementsAre(95, -6, 2, -13));
  EXPECT_THAT(read(bitwise_not(stream(), array<bool>(stream(), {true, false}))), ElementsAre(0, 1));
}

TEST_P(Elementwise, ScalarsTakeTheArraysDType) {
  const Array x = array<int>(stream(), {1, 2, 3});
  EXPECT_TRUE(matches(multiply_scalar(stream(), x, 2.9), DType::int32, {{3}, {2, 4, 6}}));
  EXPECT_TRUE(matches(power_scalar(stream(), x, 3), DType::int32, {{3}, {1, 8, 27}}));
  EXPECT_TRUE(matches(power_scalar(stream(), x, 2), DType::int32, {{3}, {1, 4, 9}}));
  EXPECT_TRUE(matches(add(stream(), x, full(stream(), {}, 0.5, DType::float16)), DType::float16,
                      {{3}, {1.5, 2.5, 3.5}}));
}

TEST_P(Elementwise, SelectingAndTesting) {
  const Array x = place({{5}, {-3, 0, 9, kNan, kInfinity}}, DType::float16).array;
  const auto scalar = [&](int value) { return full(stream(), {}, value, DType::int32); };
  EXPECT_TRUE(matches(clip(stream(), x, scalar(-1), scalar(2)), DType::float16,
                      {{5}, {-1, 0, 2, kNan, 2}}));
  EXPECT_TRUE(
      matches(clip(stream(), x, scalar(5), scalar(2)), DType::float16, {{5}, {2, 2, 2, kNan, 2}}));
  EXPECT_TRUE(
      matches(where(stream(), x, scalar(1), scalar(7)), DType::int32, {{5}, {1, 7, 1, 1, 1}}));
  EXPECT_TRUE(matches(isnan(stream(), x), DType::boolean, {{5}, {0, 0, 0, 1, 0}}));
  EXPECT_TRUE(matches(isinf(stream(), x), DType::boolean, {{5}, {0, 0, 0, 0, 1}}));
  EXPECT_TRUE(matches(isfinite(stream(), x), DType::boolean, {{5}, {1, 1, 1, 0, 0}}));
  EXPECT_TRUE(matches(logical_not(stream(), x), DType::boolean, {{5}, {0, 1, 0, 0, 0}}));
}

TEST_P(Elementwise, Casts) {
  for (std::size_t i = 0; i < kDTypes.size(); ++i) {
    const Sample x = sample({33}, kDTypes[i], {Layout::contiguous, 0, 120});
    const DType to = kDTypes[(i + (i % 2 == 0 ? 10 : 1)) % kDTypes.size()];
    EXPECT_TRUE(matches(astype(stream(), x.array, to), to,
                        tabulate({33}, [&](const Index& at) { return rounded(x(at), to); })));
  }
  const Array wild = place({{4}, {-1.9, 300, kNan, -kInfinity}}, DType::float32).array;
  EXPECT_TRUE(matches(astype(stream(), wild, DType::int8), DType::int8, {{4}, {-1, 127, 0, -128}}));
}

TEST_P(Elementwise, EmptyArraysAndRefusals) {
  const Array none = zeros(stream(), {0, 3}, DType::float32);
  const Array three = zeros(stream(), {3}, DType::boolean);
  EXPECT_TRUE(matches(add(stream(), none, three), DType::float32, {{0, 3}, {}}));
  EXPECT_REFUSED(invalid_shape, "add: shapes [3] and [2]",
                 add(stream(), three, zeros(stream(), {2}, DType::int8)));
  EXPECT_REFUSED(unsupported_dtype, "negative", negative(stream(), three));
  EXPECT_REFUSED(unsupported_dtype, "not float32", bitwise_or(stream(), none, none));
  if (device() != Device::cpu()) {
    EXPECT_REFUSED(device_mismatch, "exp", exp(Device::cpu().new_stream(), none));
  }
}

TEST_P(Elementwise, MoreElementsThanAnIntCounts) {
  constexpr std::int64_t kRows = (1 << 16) + 1;
  constexpr std::int64_t kColumns = 1 << 15;
  const Sample column = sample({kRows, 1}, DType::uint8, {Layout::contiguous, 0, 100});
  const Sample row = sample({kColumns}, DType::uint8, {Layout::contiguous, 0, 100});
  {
    const Array sums = add(stream(), column.array, row.array);
    assign(stream(), slice(stream(), flatten(stream(), sums), {-1}, {kRows * kColumns}),
           full(stream(), {}, 255, DType::uint8));
    const Array last = slice(stream(), sums, {0, -1}, {kRows, kColumns});
    EXPECT_TRUE(
        matches(contiguous(stream(), last), DType::uint8, tabulate({kRows, 1}, [&](const Index& i) {
                  return i[0] == kRows - 1 ? 255 : column(i) + row.values.back();
                })));
  }
  device().clear_cache();
}

}  // namespace
}  // namespace ingot::test
