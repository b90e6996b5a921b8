// SIMD-group and quad-group functions against a model of the lanes on the host.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>

#include "support/device_test.hpp"
#include "table.hpp"

namespace ingot::test {
namespace {

INGOT_DEVICE_SUITE(Simd);

constexpr int kThreads = 128;

struct Group {
  const char* prefix;
  int width;
};
constexpr Group kSimdgroup{"simd_", 32};
constexpr Group kQuad{"quad_", 4};

std::vector<int> random_integers(int low, int high, std::size_t count = kThreads) {
  std::mt19937 random(count + high);
  std::vector<int> values(count);
  for (int& value : values) value = std::uniform_int_distribution(low, high)(random);
  return values;
}

/// Each thread sends its own number, or that plus 1000 as the filling, in every kind of value.
void check_shuffles(const Stream& stream, Group group) {
  struct Case {
    std::string call;
    std::function<int(int lane)> source;
  };
  const int n = group.width;
  const std::vector<Case> cases = {
      {"broadcast(sent, 3)", [](int) { return 3; }},
      {"broadcast_first(sent)", [](int) { return 0; }},
      {"shuffle(sent, lane * lane % " + std::to_string(n) + ")",
       [=](int lane) { return lane * lane % n; }},
      {"shuffle_xor(sent, 3)", [](int lane) { return lane ^ 3; }},
      {"shuffle_up(sent, 2)", [](int lane) { return lane < 2 ? lane : lane - 2; }},
      {"shuffle_down(sent, 1)", [=](int lane) { return std::min(lane + 1, n - 1); }},
      {"shuffle_rotate_up(sent, 3)", [=](int lane) { return (lane + n - 3) % n; }},
      {"shuffle_rotate_down(sent, 3)", [=](int lane) { return (lane + 3) % n; }},
      {"shuffle_and_fill_up(sent, filling, 3)",
       [=](int lane) { return lane < 3 ? 1000 + lane + n - 3 : lane - 3; }},
      {"shuffle_and_fill_down(sent, filling, 3)",
       [=](int lane) { return lane + 3 < n ? lane + 3 : 1000 + lane + 3 - n; }},
      {"shuffle_and_fill_up(sent, filling, 1, 2)",
       [](int lane) { return lane % 2 == 0 ? 1001 + lane : lane - 1; }},
      {"shuffle_and_fill_down(sent, filling, 1, 2)",
       [](int lane) { return lane % 2 == 0 ? lane + 1 : 999 + lane; }},
  };
  const std::vector<std::pair<std::string, std::string>> kinds = {
      {"short", ""}, {"half2", ".y"}, {"float3", ".z"}, {"ushort4", ".w"}, {"long", ""}};
  std::vector<std::string> expressions;
  for (const auto& [type, component] : kinds) {
    for (const Case& each : cases) {
      expressions.push_back("[=] { const " + type + " sent = i, filling = i + 1000; return " +
                            group.prefix + each.call + component + "; }()");
    }
  }
  const auto columns = Table("int", kThreads).evaluate<int>(stream, expressions);
  for (std::size_t c = 0; c < columns.size(); ++c) {
    std::vector<int> expected(kThreads);
    for (int i = 0; i < kThreads; ++i)
      expected[i] = i / n * n + cases[c % cases.size()].source(i % n);
    EXPECT_EQ(columns[c], expected) << expressions[c];
  }
}

TEST_P(Simd, Shuffles) { check_shuffles(stream(), kSimdgroup); }
TEST_P(Simd, QuadShuffles) { check_shuffles(stream(), kQuad); }

/// What one active lane can see.
struct View {
  std::vector<int> values;  ///< Of the active lanes of its group, in order.
  std::vector<int> lanes;
  std::size_t position = 0;  ///< Its own, among them.

  template <class F>
  [[nodiscard]] int fold(std::size_t count, int start, F f) const {
    return std::accumulate(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(count),
                           start, f);
  }
  template <class F>
  [[nodiscard]] int fold(int start, F f) const {
    return fold(values.size(), start, f);
  }
  [[nodiscard]] int negative_lanes() const {
    unsigned mask = 0;
    for (std::size_t i = 0; i < values.size(); ++i) mask |= (values[i] < 0 ? 1U : 0U) << lanes[i];
    return static_cast<int>(mask);
  }
};

int times_sign(int product, int value) { return value < 0 ? -product : product; }

void check_reductions(const Stream& stream, Group group) {
  struct Case {
    std::string expression;
    int (*expected)(const View&);
  };
  const std::string p = group.prefix;
  std::vector<Case> cases = {
      {p + "and(x)", [](const View& v) { return v.fold(-1, std::bit_and()); }},
      {p + "or(char(x))", [](const View& v) { return v.fold(0, std::bit_or()); }},
      {p + "xor(int2(0, x)).y", [](const View& v) { return v.fold(0, std::bit_xor()); }},
      {p + "max(uint(x)) > 100",
       [](const View& v) { return static_cast<int>(v.negative_lanes() != 0); }},
      {p + "any(x < 0)", [](const View& v) { return static_cast<int>(v.negative_lanes() != 0); }},
      {p + "all(x < 0)",
       [](const View& v) { return static_cast<int>(std::ranges::max(v.values) < 0); }},
      {p + "is_first()", [](const View& v) { return static_cast<int>(v.position == 0); }},
      {p + "broadcast_first(x)", [](const View& v) { return v.values.front(); }},
      {p + "vote::vote_t(" + p + "ballot(x < 0))",
       [](const View& v) { return v.negative_lanes(); }},
      {"popcount(" + p + "vote::vote_t(" + p + "active_threads_mask()))",
       [](const View& v) { return static_cast<int>(v.values.size()); }},
  };
  for (const std::string type : {"short", "half", "float"}) {
    const std::string value = "(" + type + "(x))";
    const std::string sign = "(" + type + "(x < 0 ? -1 : 1))";
    cases.insert(cases.end(),
                 {
                     {p + "sum" + value, [](const View& v) { return v.fold(0, std::plus()); }},
                     {p + "min" + value, [](const View& v) { return std::ranges::min(v.values); }},
                     {p + "max" + value, [](const View& v) { return std::ranges::max(v.values); }},
                     {p + "product" + sign, [](const View& v) { return v.fold(1, times_sign); }},
                     {p + "prefix_inclusive_sum" + value,
                      [](const View& v) { return v.fold(v.position + 1, 0, std::plus()); }},
                     {p + "prefix_exclusive_sum" + value,
                      [](const View& v) { return v.fold(v.position, 0, std::plus()); }},
                     {p + "prefix_inclusive_product" + sign,
                      [](const View& v) { return v.fold(v.position + 1, 1, times_sign); }},
                     {p + "prefix_exclusive_product" + sign,
                      [](const View& v) { return v.fold(v.position, 1, times_sign); }},
                 });
  }

  const std::vector<int> x = random_integers(-50, 50);
  std::vector<int> active = random_integers(0, 1);
  std::fill_n(active.begin(), kSimdgroup.width, 1);
  const auto columns = Table("int", kThreads)
                           .input("int", "x", x)
                           .input("int", "active", active)
                           .only_if("active")
                           .evaluate<int>(stream, expressions_of(cases));
  for (int i = 0; i < kThreads; ++i) {
    if (active[i] == 0) continue;
    View view;
    for (int lane = 0; lane < group.width; ++lane) {
      const int other = i / group.width * group.width + lane;
      if (other == i) view.position = view.values.size();
      if (active[other] == 0) continue;
      view.values.push_back(x[other]);
      view.lanes.push_back(lane);
    }
    for (std::size_t c = 0; c < cases.size(); ++c) {
      ASSERT_EQ(columns[c][i], cases[c].expected(view))
          << cases[c].expression << " in thread " << i;
    }
  }
}

TEST_P(Simd, ReductionsCoverTheActiveLanes) { check_reductions(stream(), kSimdgroup); }
TEST_P(Simd, QuadReductionsCoverTheActiveLanes) { check_reductions(stream(), kQuad); }

TEST_P(Simd, MatricesMultiplyInApplesLayout) {
  constexpr const char* kSource = R"(
    #include <metal_stdlib>
    using namespace metal;
    kernel void test(device const int* x, device float* result, device float2* by_lane,
                     uint lane [[thread_index_in_simdgroup]]) {
      threadgroup T staged[160];
      for (uint i = lane; i < 160; i += 32) staged[i] = T(x[i]);
      simdgroup_barrier(mem_flags::mem_threadgroup);
      simdgroup_matrix<T, 8, 8> a, b;
      simdgroup_load(a, staged, 16, ulong2(0, 2));
      simdgroup_load(b, staged, 16, ulong2(8, 1), true);
      simdgroup_float8x8 sum;
      simdgroup_multiply_accumulate(sum, a * simdgroup_matrix<T, 8, 8>(T(2)), b,
                                    make_filled_simdgroup_matrix<float, 8>(0.5f));
      simdgroup_store(sum, result);
      by_lane[lane] = float2(sum.thread_elements()[0], sum.thread_elements()[1]);
    })";
  const std::vector<int> x = random_integers(-100, 100, 160);
  std::vector<float> expected(64, 0.5F);
  for (int i = 0; i < 64; ++i) {
    for (int k = 0; k < 8; ++k)
      expected[i] += static_cast<float>(2 * x[(i / 8 + 2) * 16 + k] * x[(i % 8 + 1) * 16 + 8 + k]);
  }
  std::vector<float> expected_by_lane(64);
  for (int i = 0; i < 64; ++i) {
    const int lane = i / 2;
    expected_by_lane[i] =
        expected[(lane / 16 * 4 + lane / 2 % 4) * 8 + lane / 8 % 2 * 4 + lane % 2 * 2 + i % 2];
  }
  for (const std::string type : {"float", "half", "bfloat"}) {
    const Array result = zeros(stream(), {64}, DType::float32);
    const Array by_lane = zeros(stream(), {64}, DType::float32);
    Library::from_source(kSource, {.defines = {"T=" + type}})
        .function("test")
        .dispatch(stream(), Dispatch(Threads(32), 32)
                                .buffer(0, array<int>(stream(), x))
                                .buffer(1, result)
                                .buffer(2, by_lane));
    EXPECT_EQ(stream().read<float>(result), expected) << type;
    EXPECT_EQ(stream().read<float>(by_lane), expected_by_lane) << type;
  }
}

}  // namespace
}  // namespace ingot::test
