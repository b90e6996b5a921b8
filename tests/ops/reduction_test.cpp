#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using ::testing::ElementsAre;

// `sum(stream, x, true)` must not mean axis 1.
static_assert(!std::is_convertible_v<bool, Axes>);

INGOT_OPERATION_SUITE(Reduction);

using Values = std::vector<double>;

/// Applies `reduce` to the elements of each output, in row-major order.
Host reduced(const Host& x, const std::vector<int>& axes, double (*reduce)(const Values&),
             bool keepdims = false) {
  Index lengths;
  std::vector<bool> is_kept(x.shape.rank(), true);
  for (const int axis : axes) is_kept[axis] = false;
  for (std::size_t axis = 0; axis < x.shape.rank(); ++axis) {
    if (is_kept[axis] || keepdims) lengths.push_back(is_kept[axis] ? x.shape[axis] : 1);
  }
  Host result{lengths, {}};
  std::vector<Values> groups(result.shape.elements());
  tabulate(x.shape, [&, next = x.values.begin()](const Index& index) mutable {
    std::int64_t output = 0;
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      if (is_kept[axis]) output = output * x.shape[axis] + index[axis];
    }
    groups[output].push_back(*next++);
    return 0;
  });
  for (const Values& group : groups) result.values.push_back(reduce(group));
  return result;
}

double sum_of(const Values& x) { return std::reduce(x.begin(), x.end()); }
double product_of(const Values& x) {
  return std::reduce(x.begin(), x.end(), 1.0, std::multiplies());
}
double mean_of(const Values& x) { return sum_of(x) / static_cast<double>(x.size()); }
double all_of(const Values& x) { return std::ranges::count(x, 0) == 0 ? 1 : 0; }
double any_of(const Values& x) { return std::ranges::count(x, 0) < std::ssize(x) ? 1 : 0; }

template <class Order>
double index_of(const Values& x) {
  auto found = std::ranges::find_if(x, [](double value) { return std::isnan(value); });
  if (found == x.end()) found = std::ranges::min_element(x, Order());
  return static_cast<double>(found - x.begin());
}
constexpr auto kArgMax = index_of<std::greater<>>;
constexpr auto kArgMin = index_of<std::less<>>;
double max_of(const Values& x) { return x[static_cast<std::size_t>(kArgMax(x))]; }
double min_of(const Values& x) { return x[static_cast<std::size_t>(kArgMin(x))]; }

double logsumexp_of(const Values& x) {
  const double top = max_of(x);
  if (!std::isfinite(top)) return top;
  double total = 0;
  for (const double value : x) total += std::exp(value - top);
  return top + std::log(total);
}

Host running_sums(const Host& x, int axis, CumulativeOptions options, DType dtype) {
  Host result = x;
  std::size_t inner = 1;
  for (const std::int64_t later : x.shape.lengths().subspan(axis + 1)) inner *= later;
  const auto length = static_cast<std::size_t>(x.shape[axis]);
  Values sums(x.values.size() / length);
  for (std::size_t step = 0; step < x.values.size(); ++step) {
    const std::size_t i = options.reverse ? x.values.size() - 1 - step : step;
    double& sum = sums[i / (inner * length) * inner + i % inner];
    result.values[i] = rounded(options.inclusive ? sum + x.values[i] : sum, dtype);
    sum += x.values[i];
  }
  return result;
}

struct Case {
  Shape shape;
  int axis;
};

/// Rows and columns: short and long, few and many, aligned and not, in one part and in several.
const std::vector<Case> kCases = {
    {{1}, 0},         {{1000, 3}, 1},   {{300, 16}, 1},   {{37, 131}, 1}, {{5, 4096}, 1},
    {{49'152}, 0},    {{3, 70'001}, 1}, {{3, 1000}, 0},   {{700, 64}, 0}, {{67, 4201}, 0},
    {{40'000, 3}, 0}, {{50, 5, 3}, 1},  {{3, 600, 40}, 1}};

TEST_P(Reduction, RowsAndColumnsOfAnyLength) {
  for (const auto& [shape, axis] : kCases) {
    SCOPED_TRACE(to_string(shape));
    const Sample x = sample(shape, DType::float32, {.low = 1});
    EXPECT_TRUE(
        matches(sum(stream(), x.array, axis), DType::float32, reduced(x, {axis}, sum_of), {5e-7}));
    // So few distinct values give many ties.
    const Sample y = sample(shape, DType::bfloat16);
    EXPECT_TRUE(
        matches(argmax(stream(), y.array, axis), DType::uint32, reduced(y, {axis}, kArgMax)));
  }
}

TEST_P(Reduction, AnyAxesOfAnyView) {
  for (int round = 0; round < 150; ++round) {
    const Shape shape = pick_shape(pick(0, 4), round % 2 == 0 ? 6 : 18);
    std::vector<int> axes;
    for (int axis = 0; std::cmp_less(axis, shape.rank()); ++axis) {
      if (pick(0, 1) == 1) axes.push_back(axis);
    }
    std::ranges::shuffle(axes, random_);
    const bool keepdims = pick(0, 1) == 1;
    const Sample x = sample(shape, DType::int32, {static_cast<Layout>(round % 3), -99, 99});
    SCOPED_TRACE(to_string(shape) + " over " + ::testing::PrintToString(axes));
    EXPECT_TRUE(matches(sum(stream(), x.array, axes, keepdims), DType::int32,
                        reduced(x, axes, sum_of, keepdims)));
    if (axes.size() != 1) continue;
    EXPECT_TRUE(matches(argmin(stream(), x.array, axes[0], keepdims), DType::uint32,
                        reduced(x, axes, kArgMin, keepdims)));
  }
}

TEST_P(Reduction, EveryDType) {
  for (const DType dtype : kDTypes) {
    SCOPED_TRACE(to_string(dtype));
    const Sample x = sample({3, 150}, dtype, {.low = -100, .high = 100});
    DType total = dtype;
    if (!is_float(dtype) && size_of(dtype) < 4) {
      total = dtype == DType::uint8 || dtype == DType::uint16 ? DType::uint32 : DType::int32;
    }
    EXPECT_TRUE(matches(sum(stream(), x.array, -1), total, reduced(x, {1}, sum_of),
                        {epsilon(dtype), 1e-3}));
    EXPECT_TRUE(matches(min(stream(), x.array, -1), dtype, reduced(x, {1}, min_of)));
  }
  const auto large = upload<std::uint64_t>({1ULL << 63, (1ULL << 63) + 1, 5});
  EXPECT_THAT(stream().read<std::uint64_t>(sum(stream(), large)), ElementsAre(6));
  EXPECT_THAT(stream().read<std::uint32_t>(argmax(stream(), large)), ElementsAre(1));
}

TEST_P(Reduction, MeansProductsAndTruth) {
  const Sample x = sample({4, 3, 20}, DType::int8, {.low = -1, .high = 20});
  EXPECT_TRUE(matches(mean(stream(), x.array, {0, -1}), DType::float32, reduced(x, {0, 2}, mean_of),
                      {2e-7}));
  EXPECT_TRUE(matches(prod(stream(), x.array, 0), DType::int32, reduced(x, {0}, product_of)));
  EXPECT_TRUE(matches(all(stream(), x.array, 2), DType::boolean, reduced(x, {2}, all_of)));
  const Sample y = place({{3, 2}, {0, -0.0, 0, kNan, 0.25, 0.5}}, DType::float16);
  EXPECT_TRUE(matches(any(stream(), y.array, 1), DType::boolean, reduced(y, {1}, any_of)));
  EXPECT_TRUE(matches(prod(stream(), y.array, 1), DType::float16, reduced(y, {1}, product_of)));
}

TEST_P(Reduction, NanAndInfinity) {
  constexpr std::int64_t kLength = 70'000;
  Host host = sample({5, kLength}, DType::float32, {.low = 900, .high = 1000});
  host.values[69'000] = host.values[9001] = host.values[9002] = kNan;
  host.values[5] = host.values[kLength + 40'000] = host.values[kLength + 77] = kInfinity;
  std::fill_n(host.values.begin() + 2 * kLength, 2 * kLength - 1, -kInfinity);
  const Sample x = place(host, DType::float32);
  EXPECT_TRUE(matches(max(stream(), x.array, 1), DType::float32, reduced(x, {1}, max_of)));
  EXPECT_TRUE(matches(min(stream(), x.array, 1), DType::float32, reduced(x, {1}, min_of)));
  EXPECT_TRUE(matches(argmax(stream(), x.array, 1), DType::uint32, reduced(x, {1}, kArgMax)));
  EXPECT_TRUE(matches(argmin(stream(), x.array), DType::uint32, reduced(x, {0, 1}, kArgMin)));
  for (const int axis : {0, 1}) {
    EXPECT_TRUE(matches(logsumexp(stream(), x.array, axis), DType::float32,
                        reduced(x, {axis}, logsumexp_of), {2e-7}));
  }
}

TEST_P(Reduction, LongSumsStayAccurate) {
  constexpr std::int64_t kRows = 1 << 19;
  const Array tenths = full(stream(), {kRows, 16}, 0.1F, DType::float32);
  EXPECT_TRUE(matches(sum(stream(), tenths), DType::float32, {{}, {0.1 * kRows * 16}}, {2e-6}));
  EXPECT_TRUE(
      matches(sum(stream(), tenths, 0), DType::float32, {{16}, Values(16, 0.1 * kRows)}, {2e-6}));
  EXPECT_TRUE(matches(mean(stream(), full(stream(), {5000}, 60'000, DType::float16)),
                      DType::float16, {{}, {60'000}}));
}

TEST_P(Reduction, EmptyArraysAndNoAxes) {
  const Array none = zeros(stream(), {2, 0}, DType::float32);
  EXPECT_TRUE(matches(sum(stream(), none, 1), DType::float32, {{2}, {0, 0}}));
  EXPECT_TRUE(matches(prod(stream(), none), DType::float32, {{}, {1}}));
  EXPECT_TRUE(matches(mean(stream(), none, Axes::all(), true), DType::float32, {{1, 1}, {kNan}}));
  EXPECT_TRUE(matches(all(stream(), none), DType::boolean, {{}, {1}}));
  EXPECT_TRUE(matches(any(stream(), none), DType::boolean, {{}, {0}}));
  EXPECT_EQ(max(stream(), none, 0).shape(), Shape{0});
  EXPECT_EQ(cumulative_sum(stream(), none, 1).shape(), none.shape());
  const Sample x = sample({2, 3}, DType::int32);
  EXPECT_TRUE(matches(sum(stream(), x.array, {}), DType::int32, x));
}

TEST_P(Reduction, RefusesBadArguments) {
  const Array x = zeros(stream(), {2, 0}, DType::float32);
  EXPECT_REFUSED(invalid_operation, "sum: there is no axis -3", sum(stream(), x, -3));
  EXPECT_REFUSED(invalid_operation, "there is no axis", sum(stream(), x, std::int64_t{1} << 32));
  EXPECT_REFUSED(invalid_operation, "axis 1 is named twice", sum(stream(), x, {1, -1}));
  EXPECT_REFUSED(invalid_operation, "cumulative_sum: there is no axis",
                 cumulative_sum(stream(), x, 2));
  EXPECT_REFUSED(invalid_shape, "axis 1 of [2, 0] is empty", max(stream(), x));
  EXPECT_REFUSED(invalid_shape, "logsumexp: expected at least one", logsumexp(stream(), x, 1));
  EXPECT_REFUSED(invalid_shape, "argmin: expected at least one", argmin(stream(), x, 1));
  const Array endless =
      broadcast_to(stream(), zeros(stream(), {}, DType::uint8), {(1LL << 32) + 1});
  EXPECT_REFUSED(invalid_shape, "at most 2^32 elements", argmax(stream(), endless));
}

TEST_P(Reduction, MoreThanTwoBillionElements) {
  constexpr std::int64_t kRow = (1LL << 30) + 40;
  const Array x = ones(stream(), {2, kRow}, DType::uint8);
  assign(stream(), slice(stream(), x, {1, kRow - 3}, {2, kRow - 2}),
         full(stream(), {}, 8, DType::uint8));
  EXPECT_THAT(stream().read<std::uint32_t>(sum(stream(), x)), ElementsAre(2 * kRow + 7));
  EXPECT_THAT(stream().read<std::uint32_t>(argmax(stream(), x)), ElementsAre(2 * kRow - 3));
}

TEST_P(Reduction, LaterWritesWaitForTheSum) {
  const Stream second = device().new_stream();
  for (int round = 0; round < 200; ++round) {
    const Stream& writer = round % 2 == 0 ? stream() : second;
    const Array zero = zeros(writer, {}, DType::float32);
    const Array twos = full(stream(), {4096}, 2, DType::float32);
    const Array total = sum(stream(), twos);
    assign(writer, twos, zero);
    ASSERT_THAT(stream().read<float>(total), ElementsAre(8192));
    ASSERT_THAT(stream().read<float>(sum(stream(), twos)), ElementsAre(0));
  }
}

TEST_P(Reduction, RunningSumsOfAnyLength) {
  std::vector<Case> cases = kCases;
  cases.push_back({{300'004}, 0});
  int round = 0;
  for (const auto& [shape, axis] : cases) {
    SCOPED_TRACE(to_string(shape));
    const Sample x =
        sample(shape, DType::int32, {round++ % 3 == 0 ? Layout::strided : Layout::contiguous});
    for (const bool reverse : {false, true}) {
      const CumulativeOptions options{reverse, reverse == (round % 2 == 0)};
      EXPECT_TRUE(matches(cumulative_sum(stream(), x.array, axis, options), DType::int32,
                          running_sums(x, axis, options, DType::int32)));
    }
  }
}

TEST_P(Reduction, RunningSumsOfOtherDTypes) {
  for (const DType dtype :
       {DType::boolean, DType::int8, DType::int64, DType::bfloat16, DType::float32}) {
    SCOPED_TRACE(to_string(dtype));
    const DType result = dtype == DType::boolean ? DType::int32 : dtype;
    const Sample x = sample({2, 5000}, dtype, {.low = 0});
    EXPECT_TRUE(matches(cumulative_sum(stream(), x.array, -1), result,
                        running_sums(x, 1, {}, result),
                        {is_float(dtype) ? epsilon(dtype) + 1e-6 : 0}));
  }
  Host host{{40}, Values(40, 1)};
  host.values[20] = kInfinity;
  host.values[30] = kNan;
  EXPECT_TRUE(
      matches(cumulative_sum(stream(), place(host, DType::float32).array, 0, {.inclusive = false}),
              DType::float32, running_sums(host, 0, {.inclusive = false}, DType::float32)));
}

}  // namespace
}  // namespace ingot::test
