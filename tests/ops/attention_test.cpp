#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <tuple>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

INGOT_OPERATION_SUITE(Rope);

Host rotated(const Host& x, const RopeOptions& options, const Host& offsets,
             const std::function<double(std::int64_t)>& frequency) {
  const std::size_t last = x.shape.rank() - 1;
  const std::int64_t pairs = options.dimensions.value_or(x.shape[last]) / 2;
  return tabulate(x.shape, [&](Index index) {
    const std::int64_t feature = index[last];
    if (feature >= 2 * pairs) return x(index);
    const std::int64_t pair = options.traditional ? feature / 2 : feature % pairs;
    const double angle = (static_cast<double>(index[last - 1]) + offsets({index[0]})) *
                         options.scale / frequency(pair);
    index[last] = options.traditional ? 2 * pair : pair;
    const bool is_first = index[last] == feature;
    const double a = x(index);
    index[last] += options.traditional ? 1 : pairs;
    const double b = x(index);
    return is_first ? a * std::cos(angle) - b * std::sin(angle)
                    : a * std::sin(angle) + b * std::cos(angle);
  });
}

auto powers_of(double base, std::int64_t dimensions) {
  return [=](std::int64_t pair) {
    return std::pow(base, 2 * static_cast<double>(pair) / static_cast<double>(dimensions));
  };
}

Tolerance rope_tolerance(DType dtype) { return {epsilon(dtype), 4e-6}; }

TEST_P(Rope, MatchesTheReferenceAtAnyPosition) {
  for (std::size_t round = 0; round < 18; ++round) {
    const DType dtype = kFloats[round % 3];
    const std::int64_t dimensions = 2 * pick(1, 70);
    const Sample x =
        sample({pick(1, 3), pick(1, 40), pick(1, 6), dimensions + pick(0, 1) * pick(1, 5)}, dtype,
               {round % 2 == 0 ? Layout::contiguous : Layout::strided});
    const std::int64_t offset = std::array{0, -7, 131'000, 40'000'001}[round % 4];
    const RopeOptions options{dimensions, round % 6 < 3, round % 5 == 0 ? 0.3 : 1, offset};
    const Host expected =
        rotated(x, options, {{}, {static_cast<double>(offset)}}, powers_of(5e5, dimensions));
    EXPECT_TRUE(matches(rope(stream(), x.array, 5e5, options), dtype, expected,
                        {epsilon(dtype), offset > 1e6 ? 5e-5 : 4e-6}))
        << round;
  }
}

TEST_P(Rope, ReadsOffsetsOfEveryIntegerDtypeOnTheDevice) {
  const Sample x = sample({3, 2, 8}, DType::float32);
  for (const DType dtype : kIntegers) {
    for (const Shape& shape : {Shape(), Shape(1), Shape(3)}) {
      const Sample offsets = sample(shape, dtype, {Layout::strided, -120, 120});
      EXPECT_TRUE(matches(rope(stream(), x.array, 100, {.offset = offsets.array}), DType::float32,
                          rotated(x, {}, offsets, powers_of(100, 8)),
                          rope_tolerance(DType::float32)));
    }
  }
}

TEST_P(Rope, DividesBySuppliedFrequencies) {
  const Sample x = sample({2, 3, 2, 5, 12}, DType::float32, {Layout::broadcast});
  const Sample divisors = place({{4}, {1, 3.7, 911.3, kInfinity}}, DType::float32, Layout::strided);
  const RopeOptions options{.dimensions = 8, .offset = 250'000};
  EXPECT_TRUE(matches(
      rope_with_frequencies(stream(), x.array, divisors.array, options), DType::float32,
      rotated(x, options, {{}, {250'000}}, [&](std::int64_t pair) { return divisors({pair}); }),
      rope_tolerance(DType::float32)));
}

TEST_P(Rope, TurnsALargeSliceOfAFusedProjection) {
  const Sample fused = sample({1, 920, 10, 64}, DType::bfloat16);
  const Array view =
      swap_axes(stream(), slice(stream(), fused.array, {0, 0, 0, 0}, {1, 920, 9, 64}), 1, 2);
  const Host x = download(view);
  for (const RopeOptions& options : {RopeOptions(), {.dimensions = 32, .traditional = true}}) {
    EXPECT_TRUE(
        matches(rope(stream(), view, 1e4, options), DType::bfloat16,
                rotated(x, options, {{}, {0}}, powers_of(1e4, options.dimensions.value_or(64))),
                rope_tolerance(DType::bfloat16)));
  }
}

TEST_P(Rope, TakesEmptyArraysAndRefusesBadArguments) {
  EXPECT_EQ(rope(stream(), zeros(stream(), {2, 0, 4}, DType::float16), 10).shape(), Shape(2, 0, 4));
  const Array x = zeros(stream(), {2, 3, 4}, DType::float32);
  const Array three = zeros(stream(), {3}, DType::int32);
  EXPECT_REFUSED(unsupported_dtype, "rope: x", rope(stream(), three, 10));
  EXPECT_REFUSED(invalid_rope, "[3, 4]",
                 rope(stream(), zeros(stream(), {3, 4}, DType::float32), 10));
  EXPECT_REFUSED(invalid_rope, "base", rope(stream(), x, 0));
  EXPECT_REFUSED(invalid_rope, "scale", rope(stream(), x, 10, {.scale = kNan}));
  for (const int dimensions : {0, 3, 6}) {
    EXPECT_REFUSED(invalid_rope, "at most 4", rope(stream(), x, 10, {.dimensions = dimensions}));
  }
  EXPECT_REFUSED(invalid_rope, "[2], not [3]", rope(stream(), x, 10, {.offset = three}));
  EXPECT_REFUSED(unsupported_dtype, "offset", rope(stream(), x, 10, {.offset = x}));
  EXPECT_REFUSED(invalid_rope, "[2], not [3]", rope_with_frequencies(stream(), x, three));
}

/// The options, with their values on the host.
struct Extras {
  std::optional<double> scale = {};
  bool causal = false;
  std::optional<Sample> mask = {};
  std::optional<Sample> sinks = {};
  std::optional<Sample> key_length = {};

  [[nodiscard]] AttentionOptions options() const {
    const auto array_of = [](const std::optional<Sample>& sample) {
      return sample ? std::optional(sample->array) : std::nullopt;
    };
    return {scale, causal, array_of(mask), array_of(sinks), array_of(key_length)};
  }

  [[nodiscard]] std::int64_t keys(std::int64_t batch, std::int64_t capacity) const {
    if (!key_length) return capacity;
    return std::clamp(static_cast<std::int64_t>((*key_length)({batch})), {}, capacity);
  }
};

const double* row_of(const Host& x, std::int64_t batch, std::int64_t head, std::int64_t position) {
  return x.values.data() + ((batch * x.shape[1] + head) * x.shape[2] + position) * x.shape[3];
}

/// The softmax of one query over the keys that exist.
std::vector<double> probabilities(const Host& q, const Host& k, const Extras& extras,
                                  std::int64_t b, std::int64_t h, std::int64_t i) {
  const std::int64_t keys = extras.keys(b, k.shape[2]);
  const std::int64_t size = q.shape[3];
  const double sink = extras.sinks ? (*extras.sinks)({h}) : -kInfinity;
  std::vector<double> logits;
  double top = std::max(sink, std::numeric_limits<double>::lowest());
  for (std::int64_t j = 0; j < (extras.causal ? i + keys - q.shape[2] + 1 : keys); ++j) {
    const double* key = row_of(k, b, h / (q.shape[1] / k.shape[1]), j);
    double logit = std::inner_product(key, key + size, row_of(q, b, h, i), 0.0) *
                   extras.scale.value_or(1 / std::sqrt(static_cast<double>(size)));
    if (extras.mask && extras.mask->array.dtype() != DType::boolean) {
      logit += (*extras.mask)({b, h, i, j});
    } else if (extras.mask && (*extras.mask)({b, h, i, j}) == 0) {
      logit = -kInfinity;
    }
    logits.push_back(logit);
    top = std::max(top, logit);
  }
  double total = std::exp(sink - top);
  for (double& logit : logits) total += logit = std::exp(logit - top);
  for (double& weight : logits) weight = total == 0 ? 0 : weight / total;
  return logits;
}

Host attended(const Host& q, const Host& k, const Host& v, const Extras& extras) {
  std::vector<double> weights;
  return tabulate({q.shape[0], q.shape[1], q.shape[2], v.shape[3]}, [&](const Index& at) {
    if (at[3] == 0) weights = probabilities(q, k, extras, at[0], at[1], at[2]);
    const double* values = row_of(v, at[0], at[1] / (q.shape[1] / k.shape[1]), 0);
    const auto size = static_cast<std::size_t>(v.shape[3]);
    double sum = 0;
    for (std::size_t j = 0; j < weights.size(); ++j) {
      sum += weights[j] * values[j * size + static_cast<std::size_t>(at[3])];
    }
    return sum;
  });
}

Tolerance tolerance_of(DType dtype) { return {epsilon(dtype), epsilon(dtype) / 2 + 1e-5}; }

/// What selects a kernel's instantiation.
struct Heads {
  DType dtype;
  std::int64_t key_size, value_size;
  Layout layout = Layout::contiguous;
};

struct Lengths {
  std::int64_t batch, groups, group_heads, queries, keys;
};

class Attention : public OperationTest {
 protected:
  ::testing::AssertionResult attends(const Sample& q, const Sample& k, const Sample& v,
                                     const Extras& extras) {
    const DType dtype = promote(q.array.dtype(), k.array.dtype());
    return matches(
        scaled_dot_product_attention(stream(), q.array, k.array, v.array, extras.options()), dtype,
        attended(q, k, v, extras), tolerance_of(dtype));
  }

  /// Keys and values that do not exist are NaN.
  ::testing::AssertionResult attends(const Heads& heads, const Lengths& n, const Extras& extras) {
    std::uniform_real_distribution<double> uniform(-1, 1);
    const auto cache = [&](std::int64_t size, double spread) {
      const Host host = tabulate({n.batch, n.groups, n.keys, size}, [&](const Index& at) {
        return at[2] < extras.keys(at[0], n.keys) ? spread * uniform(random_) : kNan;
      });
      return place(host, heads.dtype, heads.layout);
    };
    const Sample q = sample({n.batch, n.groups * n.group_heads, n.queries, heads.key_size},
                            heads.dtype, {heads.layout});
    const Sample k = cache(heads.key_size, 2);
    return attends(q, k, cache(heads.value_size, 1), extras)
           << " for " << to_string(q.shape) << " and " << to_string(k.shape);
  }

  Extras pick_extras(DType dtype, const Lengths& n) {
    const std::int64_t heads = n.groups * n.group_heads;
    const auto maybe = [&](std::int64_t length) { return pick(0, 1) == 0 ? 1 : length; };
    Extras extras{.causal = pick(0, 1) == 0};
    if (pick(0, 1) == 0) extras.scale = 0.11;
    if (const std::int64_t kind = pick(0, 3); kind < 2) {
      const Host mask =
          tabulate({maybe(n.batch), maybe(heads), maybe(n.queries), n.keys}, [&](const Index&) {
            const auto value = static_cast<double>(pick(0, 3));
            if (kind == 0) return std::min(value, 1.0);
            return value == 0 ? -kInfinity : value;
          });
      extras.mask = place(mask, kind == 0 ? DType::boolean : dtype, Layout::strided);
    }
    if (pick(0, 2) == 0) extras.sinks = sample({heads}, dtype, {Layout::strided, 0, 8});
    if (pick(0, 1) == 0) {
      extras.key_length = sample({maybe(n.batch)}, DType::int32,
                                 {Layout::strided, -2, static_cast<double>(n.keys) + 9});
    }
    return extras;
  }
};
INSTANTIATE_TEST_SUITE_P(, Attention, ::testing::ValuesIn(device_names()), device_suffix);

constexpr Heads kCommon{DType::bfloat16, 64, 64};
constexpr Heads kOdd{DType::float32, 13, 37, Layout::strided};
constexpr std::array kHeads = {kCommon, kOdd, Heads{DType::float16, 128, 128},
                               Heads{DType::bfloat16, 256, 80}};

TEST_P(Attention, DecodesWithAnyOptions) {
  for (const Heads& heads : kHeads) {
    for (const std::int64_t keys : {1, 31, 64, 203, 1100}) {
      const bool is_grouped = pick(0, 1) == 0;
      const Lengths n{pick(1, 2), pick(1, 2), is_grouped ? 3 : 1, is_grouped ? pick(1, 3) : 3,
                      keys};
      EXPECT_TRUE(attends(heads, n, pick_extras(heads.dtype, n)));
    }
  }
}

TEST_P(Attention, TakesLongSequencesWithAnyOptions) {
  for (const Heads& heads : kHeads) {
    for (const std::int64_t keys : {1, 48, 65, 130, 203}) {
      const Lengths n{pick(1, 2), pick(1, 2), pick(1, 3), pick(17, 80), keys};
      EXPECT_TRUE(attends(heads, n, pick_extras(heads.dtype, n)));
    }
  }
  const Lengths split{1, 1, 2, 11, 1700};
  EXPECT_TRUE(attends(kCommon, split, pick_extras(kCommon.dtype, split)));
}

TEST_P(Attention, TakesAlignedMasksForManyRows) {
  for (const DType dtype : {DType::boolean, kCommon.dtype}) {
    const Host mask = tabulate({2, 1, 70, 264}, [&](const Index&) {
      const auto value = static_cast<double>(pick(0, 3));
      return dtype == DType::boolean ? std::min(value, 1.0) : value == 0 ? -kInfinity : value;
    });
    const Extras extras{.causal = dtype == DType::boolean, .mask = place(mask, dtype)};
    EXPECT_TRUE(attends(kCommon, {2, 1, 2, 70, 264}, extras));
  }
}

TEST_P(Attention, AlignsCausalMasksAtTheBottomRight) {
  for (const Lengths& n : {Lengths{2, 1, 2, 129, 129}, {1, 2, 1, 64, 391}, {1, 1, 1, 200, 70}}) {
    EXPECT_TRUE(attends(kCommon, n, {.causal = true}));
  }
}

TEST_P(Attention, TakesProblemsLargeEnoughForAVendorsLibrary) {
  if (stream().device().kind() == DeviceKind::cpu) GTEST_SKIP() << "only GPUs have such a library";
  // The batch repeats one entry, so that the reference stays small.
  constexpr std::int64_t kBatch = 130;
  const auto repeated = [&](const Array& x) { return repeat(stream(), x, kBatch, 0); };
  for (const auto& [dtype, keys, causal] : {std::tuple(DType::bfloat16, 260, true),
                                            {DType::float16, 391, true},
                                            {DType::bfloat16, 300, false}}) {
    const Sample q = sample({1, 4, 260, 64}, dtype);
    const Sample k = sample({1, 2, keys, 64}, dtype, {.low = -2, .high = 2});
    const Sample v = sample({1, 2, keys, 64}, dtype, {.low = -1, .high = 1});
    const Extras extras{.causal = causal};
    const auto attend = [&](const Stream& on, const Array& queries) {
      const Array result = scaled_dot_product_attention(
          on, swap_axes(on, queries, 1, 2), repeated(k.array), repeated(v.array), extras.options());
      return slice(on, result, {kBatch - 1, 0, 0, 0}, {kBatch, 4, 260, 64});
    };
    const Array queries = repeated(swap_axes(stream(), q.array, 1, 2));
    const Host expected = attended(q, k, v, extras);
    EXPECT_TRUE(matches(attend(stream(), queries), dtype, expected, tolerance_of(dtype)));
    const auto compiled = compile<1, 1>(stream(), attend);
    for (int call = 0; call < 3; ++call) {
      EXPECT_TRUE(matches(compiled(stream(), {queries})[0], dtype, expected, tolerance_of(dtype)));
    }
  }
}

TEST_P(Attention, MovesThroughACacheWithOneTrace) {
  const Sample q = sample({1, 3, 1, 64}, kCommon.dtype);
  const Sample cache = sample({1, 1, 1500, 64}, kCommon.dtype, {.low = -1, .high = 1});
  const auto step = compile<1, 2>(stream(), [&](const Stream& on, const Array& length) {
    const Array turned = rope(on, q.array, 1e4, {.offset = length});
    return std::array{turned, scaled_dot_product_attention(on, q.array, cache.array, cache.array,
                                                           {.key_length = length})};
  });
  for (const double length : {1, 2, 1400}) {
    const Sample position = place({{}, {length}}, DType::int32);
    const auto [turned, result] = step(stream(), {position.array});
    EXPECT_TRUE(matches(turned, kCommon.dtype, rotated(q, {}, position, powers_of(1e4, 64)),
                        rope_tolerance(kCommon.dtype)));
    EXPECT_TRUE(matches(result, kCommon.dtype, attended(q, cache, cache, {.key_length = position}),
                        tolerance_of(kCommon.dtype)));
  }
  EXPECT_EQ(step.trace_count(), 1U);
}

TEST_P(Attention, ReadsOnlyTheFilledPartOfACache) {
  for (const double length : {-1, 0, 1, 33, 700, 9000, 9001}) {
    const Extras extras{.causal = true, .key_length = place({{}, {length}}, DType::int64)};
    EXPECT_TRUE(attends(kCommon, {1, 1, 3, 1, 9000}, extras));
  }
}

TEST_P(Attention, ReadsSlicesOfLargerArrays) {
  const Array fused = sample({2, 300, 6, 64}, DType::bfloat16, {.low = -1, .high = 1}).array;
  const auto heads = [&](std::int64_t first, std::int64_t end, std::int64_t positions) {
    const Array view = swap_axes(
        stream(), slice(stream(), fused, {0, 0, first, 0}, {2, positions, end, 64}), 1, 2);
    return Sample{download(view), view};
  };
  for (const std::int64_t queries : {1, 270}) {
    EXPECT_TRUE(
        attends(heads(0, 3, queries), heads(4, 5, 270), heads(5, 6, 270), {.causal = true}));
  }
}

TEST_P(Attention, HandlesExtremeRows) {
  const double lowest = std::numeric_limits<float>::lowest();
  for (const std::int64_t queries : {3, 40}) {
    const auto by_row = [&](double first, double second) {
      return tabulate({queries, 1}, [&](const Index& at) { return at[0] == 0 ? first : second; });
    };
    const Lengths n{1, 1, 1, queries, 70};
    EXPECT_TRUE(attends(kOdd, n, {.mask = place(by_row(0, 1), DType::boolean)}));
    EXPECT_TRUE(attends(kOdd, n, {.mask = place(by_row(-kInfinity, lowest), DType::float32)}));
    EXPECT_TRUE(attends(kOdd, n, {.mask = place(by_row(0, 2), DType::int8)}));
    EXPECT_TRUE(attends(kOdd, n, {.mask = place(by_row(kNan, 2), DType::float32)}));
    EXPECT_TRUE(attends(kCommon, n, {.scale = 50}));
    EXPECT_TRUE(attends(kCommon, {1, 1, 1, queries, 0}, {}));
  }
}

TEST_P(Attention, TakesTheLargestHeadsAndMixedDtypes) {
  EXPECT_TRUE(attends({DType::bfloat16, 768, 768}, {1, 1, 2, 9, 40}, {.causal = true}));
  EXPECT_TRUE(attends(sample({1, 3, 1, 8}, DType::float32), sample({1, 1, 5, 8}, DType::float16),
                      sample({1, 1, 5, 1}, DType::int8), {}));
}

TEST_P(Attention, TakesEmptyArraysAndRefusesBadArguments) {
  const auto of = [&](const Shape& shape, DType dtype = DType::float16) {
    return zeros(stream(), shape, dtype);
  };
  const Array q = of({2, 4, 3, 8});
  const Array k = of({2, 2, 5, 8});
  const auto attend = [&](const Array& queries, const Array& keys,
                          const AttentionOptions& options = {}) {
    return scaled_dot_product_attention(stream(), queries, keys, keys, options);
  };
  EXPECT_EQ(attend(of({2, 4, 0, 8}), k).shape(), Shape(2, 4, 0, 8));
  EXPECT_REFUSED(invalid_attention, "not [4, 3, 8]", attend(of({4, 3, 8}), k));
  EXPECT_REFUSED(invalid_attention, "[2, 2, 5, 7]", attend(q, of({2, 2, 5, 7})));
  EXPECT_REFUSED(invalid_attention, "3 key heads do not divide 4", attend(q, of({2, 3, 5, 8})));
  EXPECT_REFUSED(limit_exceeded, "at most 768", attend(of({1, 1, 1, 769}), of({1, 1, 1, 769})));
  const Array integers = of({1, 1, 1, 8}, DType::int32);
  EXPECT_REFUSED(unsupported_dtype, "int32", attend(integers, integers));
  EXPECT_REFUSED(invalid_attention, "scale", attend(q, k, {.scale = 0}));
  EXPECT_REFUSED(invalid_shape, "[2, 4, 3, 5]", attend(q, k, {.mask = of({3, 4})}));
  EXPECT_REFUSED(invalid_attention, "float32", attend(q, k, {.mask = of({5}, DType::float32)}));
  EXPECT_REFUSED(invalid_attention, "[4], not [2]", attend(q, k, {.sinks = of({2})}));
  EXPECT_REFUSED(unsupported_dtype, "key_length", attend(q, k, {.key_length = of({})}));
  EXPECT_REFUSED(invalid_attention, "[2], not [3]",
                 attend(q, k, {.key_length = of({3}, DType::int32)}));
}

}  // namespace
}  // namespace ingot::test
