#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

constexpr float kEps = 1e-5F;

INGOT_OPERATION_SUITE(Normalization);

using Row = std::vector<double>;

/// Lets `change` rewrite each row along the axis.
Host along(Host host, std::size_t axis, const std::function<void(Row&)>& change) {
  const auto length = static_cast<std::size_t>(host.shape[axis]);
  std::size_t inner = 1;
  for (const std::int64_t later : host.shape.lengths().subspan(axis + 1)) inner *= later;
  for (std::size_t index = 0; index * length < host.values.size(); ++index) {
    const std::size_t first = index / inner * inner * length + index % inner;
    Row row(length);
    for (std::size_t i = 0; i < length; ++i) row[i] = host.values[first + i * inner];
    change(row);
    for (std::size_t i = 0; i < length; ++i) host.values[first + i * inner] = row[i];
  }
  return host;
}

double norm_of(const Row& row) {
  return std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
}

void take_log_softmax(Row& row) {
  const double top = std::ranges::max(row);
  double total = 0;
  for (const double value : row) total += std::exp(value - top);
  for (double& value : row) value = value - top - std::log(total);
}

void take_softmax(Row& row) {
  take_log_softmax(row);
  for (double& value : row) value = std::exp(value);
}

void divide_by_rms(Row& row) {
  const double rms = std::sqrt(std::pow(norm_of(row), 2) / static_cast<double>(row.size()) + kEps);
  for (double& value : row) value /= rms;
}

void standardize(Row& row) {
  const double mean = std::reduce(row.begin(), row.end()) / static_cast<double>(row.size());
  for (double& value : row) value -= mean;
  divide_by_rms(row);
}

Host affine(Host host, const Host& weight, const Host& bias = {{}, {0}}) {
  for (std::size_t i = 0; i < host.values.size(); ++i) {
    host.values[i] *= weight.values[i % weight.values.size()];
    host.values[i] += bias.values[i % bias.values.size()];
  }
  return host;
}

/// Among them, every way of sharing a row between threads and of holding it, with and without
/// chunks.
const std::vector<Shape> kShapes = {{1},         {7, 3},    {5, 32},     {1, 576},
                                    {2, 3, 97},  {3, 4096}, {2, 12'000}, {2, 40'000},
                                    {1, 17'001}, {2, 2049}, {9001, 33},  {1100, 1000}};

TEST_P(Normalization, SoftmaxOfRowsOfAnyLength) {
  for (const DType dtype : {DType::float32, DType::bfloat16}) {
    for (const Shape& shape : kShapes) {
      SCOPED_TRACE(to_string(shape));
      const Sample x = sample(shape, dtype, {.low = 80, .high = 100});
      EXPECT_TRUE(matches(softmax(stream(), x.array, -1), dtype,
                          along(x, shape.rank() - 1, take_softmax), {epsilon(dtype) + 3e-6}));
    }
  }
}

TEST_P(Normalization, NormsOfRowsOfAnyLength) {
  for (const Shape& shape : kShapes) {
    SCOPED_TRACE(to_string(shape));
    const Shape row = {shape.lengths().back()};
    const Sample x = sample(shape, DType::bfloat16);
    const Sample weight = sample(row, DType::bfloat16);
    EXPECT_TRUE(matches(rms_norm(stream(), x.array, weight.array, kEps), DType::bfloat16,
                        affine(along(x, shape.rank() - 1, divide_by_rms), weight),
                        {epsilon(DType::bfloat16)}));
    const Sample y = sample(shape, DType::float32);
    const Sample bias = sample(row, DType::float32);
    EXPECT_TRUE(
        matches(layer_norm(stream(), y.array, weight.array, bias.array, kEps), DType::float32,
                affine(along(y, shape.rank() - 1, standardize), weight, bias), {1e-6, 4e-6}));
  }
}

TEST_P(Normalization, TakesAnyAxisOfAnyView) {
  for (int round = 0; round < 24; ++round) {
    const Shape shape = pick_shape(pick(1, 3), 20);
    const auto axis = static_cast<int>(pick(0, static_cast<std::int64_t>(shape.rank()) - 1));
    const Sample x = sample(shape, DType::float32, {static_cast<Layout>(round % 3)});
    SCOPED_TRACE(to_string(shape) + " along " + std::to_string(axis));
    EXPECT_TRUE(matches(softmax(stream(), x.array, axis, false), DType::float32,
                        along(x, axis, take_softmax), {2e-6}));
    EXPECT_TRUE(matches(log_softmax(stream(), x.array, axis), DType::float32,
                        along(x, axis, take_log_softmax), {1e-6, 1e-6}));
    const Host unit = along(x, axis, [](Row& row) {
      const double norm = std::max(norm_of(row), 5.0);
      for (double& value : row) value /= norm;
    });
    EXPECT_TRUE(matches(l2_normalize(stream(), x.array, axis, 5), DType::float32, unit, {1e-6}));
  }
}

TEST_P(Normalization, ReadsSlicedRowsAndWeights) {
  const Sample wide = sample({3, 4, 80}, DType::float16);
  const Sample long_weight = sample({80}, DType::float16);
  for (const std::int64_t start : {0, 1, 8}) {
    const Array x = slice(stream(), wide.array, {0, 1, start}, {3, 4, start + 64}, {2, 1, 1});
    const Array weight = slice(stream(), long_weight.array, {start / 2}, {start / 2 + 64});
    EXPECT_TRUE(matches(rms_norm(stream(), x, weight, kEps), DType::float16,
                        affine(along(download(x), 2, divide_by_rms), download(weight)),
                        {epsilon(DType::float16), 1e-6}));
  }
}

TEST_P(Normalization, RoundsBeforeWeighting) {
  const Sample x = sample({4, 64}, DType::bfloat16);
  const Sample weight = sample({64}, DType::bfloat16, {Layout::strided});
  Host expected = affine(download(rms_norm(stream(), x.array, std::nullopt, kEps)), weight);
  for (double& value : expected.values) value = rounded(value, DType::bfloat16);
  EXPECT_TRUE(matches(rms_norm(stream(), x.array, weight.array, kEps), DType::bfloat16, expected));
}

TEST_P(Normalization, LayerNormIsStableAndItsParametersOptional) {
  const Sample x = sample({3, 1000}, DType::float32, {.low = 9999, .high = 10'001});
  const Sample other = sample({1000}, DType::float32);
  const Host plain = along(x, 1, standardize);
  const auto run = [&](const std::optional<Array>& weight, const std::optional<Array>& bias) {
    return layer_norm(stream(), x.array, weight, bias, kEps);
  };
  EXPECT_TRUE(matches(run({}, {}), DType::float32, plain, {0, 4e-3}));
  EXPECT_TRUE(matches(run(other.array, {}), DType::float32, affine(plain, other), {0, 2e-2}));
  EXPECT_TRUE(
      matches(run({}, other.array), DType::float32, affine(plain, {{}, {1}}, other), {0, 4e-3}));
}

TEST_P(Normalization, InfinityAndNanStayInTheirRows) {
  const Sample x = place({{4, 3},
                          {-kInfinity, 1, 1, -kInfinity, -kInfinity, -kInfinity,  //
                           0, kNan, 1, 3e38, -3e38, 0}},
                         DType::float32);
  EXPECT_TRUE(matches(softmax(stream(), x.array), DType::float32,
                      {x.shape, {0, 0.5, 0.5, kNan, kNan, kNan, kNan, kNan, kNan, 1, 0, 0}}));
  const Sample z = place({{3, 2}, {kNan, 1, kInfinity, 1, 2, -2}}, DType::bfloat16);
  EXPECT_TRUE(matches(rms_norm(stream(), z.array, std::nullopt, 0), DType::bfloat16,
                      {z.shape, {kNan, kNan, kNan, 0, 1, -1}}));
  const Sample y = place({{3, 2}, {0, 0, kNan, 1, 3, -4}}, DType::float32);
  EXPECT_TRUE(matches(l2_normalize(stream(), y.array, 1, kEps), DType::float32,
                      {y.shape, {0, 0, kNan, kNan, 0.6, -0.8}}, {2e-7}));
}

TEST_P(Normalization, PromotesIntegersAndAllowsEmptyArrays) {
  const Sample x = sample({2, 8}, DType::int8);
  const Sample weight = sample({8}, DType::float16);
  EXPECT_TRUE(
      matches(softmax(stream(), x.array), DType::float32, along(x, 1, take_softmax), {2e-6}));
  EXPECT_TRUE(matches(rms_norm(stream(), x.array, weight.array, kEps), DType::float16,
                      affine(along(x, 1, divide_by_rms), weight), {epsilon(DType::float16), 1e-6}));
  for (const Shape& shape : {Shape{0, 4}, Shape{4, 0}}) {
    const Array none = zeros(stream(), shape, DType::float32);
    EXPECT_EQ(softmax(stream(), none, 0).shape(), shape);
    EXPECT_EQ(rms_norm(stream(), none, std::nullopt, 0).shape(), shape);
  }
}

TEST_P(Normalization, RefusesBadArguments) {
  const Array x = zeros(stream(), {2, 4}, DType::float32);
  const Array three = zeros(stream(), {3}, DType::float32);
  EXPECT_REFUSED(invalid_operation, "softmax: there is no axis 2", softmax(stream(), x, 2));
  EXPECT_REFUSED(invalid_shape, "weight must have shape [4], not [3]",
                 rms_norm(stream(), x, three, 1));
  EXPECT_REFUSED(invalid_shape, "bias must have shape [4], not [2, 4]",
                 layer_norm(stream(), x, {}, x, 1));
  EXPECT_REFUSED(invalid_operation, "positive, not 0", layer_norm(stream(), x, {}, {}, 0));
  EXPECT_REFUSED(invalid_operation, "not nan", l2_normalize(stream(), x, 0, NAN));
  EXPECT_REFUSED(invalid_operation, "at least 0, not -1", rms_norm(stream(), x, std::nullopt, -1));
  EXPECT_REFUSED(invalid_operation, "at rank 0",
                 rms_norm(stream(), zeros(stream(), {}, DType::float32), std::nullopt, 1));
  EXPECT_REFUSED(unsupported_dtype, "not int32",
                 rms_norm(stream(), zeros(stream(), {2}, DType::int32), std::nullopt, 1));
}

}  // namespace
}  // namespace ingot::test
