// Compiled functions merge a product of one row with its neighbours, where a GPU's schedules apply.
#include <cmath>
#include <cstdlib>

#include "ops/reference.hpp"

namespace ingot::test {
namespace {

using Arrays = std::vector<Array>;
using Steps = std::function<Arrays(const Stream&, const Array&)>;

Array columns(const Stream& s, const Array& row, std::int64_t start, std::int64_t stop) {
  return slice(s, row, {0, start}, {1, stop});
}

Array gated(const Stream& s, const Array& both) {
  const std::int64_t half = both.shape()[1] / 2;
  return multiply(s, silu(s, columns(s, both, 0, half)), columns(s, both, half, 2 * half));
}

class Merging : public OperationTest {
 protected:
  using Projection = std::function<Array(const Stream&, const Array&)>;

  /// Dense if `bits` is 0.
  Projection projection(std::int64_t depth, std::int64_t width, DType dtype, int bits = 0) {
    const double most = 2 / std::sqrt(depth);
    const Array weights = sample({width, depth}, dtype, {.low = -most, .high = most}).array;
    if (bits == 0) {
      return [=](const Stream& s, const Array& x) { return matmul(s, x, transpose(s, weights)); };
    }
    return [packed = quantize(stream(), weights, Quantization(32, bits))](const Stream& s,
                                                                          const Array& x) {
      return quantized_matmul(s, x, packed, /*transpose=*/true);
    };
  }

  [[nodiscard]] bool merges() const {
    return GetParam() != "cpu" || std::getenv("INGOT_GPU_SCHEDULES") != nullptr;
  }

  /// The steps must give the same bits together as one by one.
  void expect_launches(std::size_t launches, const Steps& steps, const Array& x) {
    const detail::CompiledFunction compiled(
        stream(), [&](const Stream& s, List<Array> inputs) { return steps(s, inputs[0]); }, 1,
        std::dynamic_extent, {});
    const Arrays merged = compiled.call(stream(), {x});
    const Arrays stepwise = steps(stream(), x);
    for (std::size_t i = 0; i < merged.size(); ++i) {
      EXPECT_TRUE(matches(merged[i], stepwise[i].dtype(), download(stepwise[i]))) << "output " << i;
    }
    if (merges()) EXPECT_EQ(compiled.info({x}).launches, launches);
  }
};

INSTANTIATE_TEST_SUITE_P(, Merging, ::testing::ValuesIn(device_names()), device_suffix);

TEST_P(Merging, ANormAProductAndAGateMatchTheirDefinitions) {
  constexpr std::int64_t kDepth = 200, kWidth = 21;
  const Sample x = sample({1, kDepth}, DType::float32), gain = sample({kDepth}, DType::float32);
  const Sample w = sample({2 * kWidth, kDepth}, DType::float32, {.low = -0.1, .high = 0.1});
  const auto compiled = compile<1, 1>(stream(), [&](const Stream& s, const Array& row) {
    return gated(s, matmul(s, rms_norm(s, row, gain.array, 0.5F), transpose(s, w.array)));
  });
  double squares = 0;
  for (const double value : x.values) squares += value * value;
  const auto product = [&](std::int64_t column) {
    double sum = 0;
    for (std::int64_t k = 0; k < kDepth; ++k) sum += x({k}) * gain({k}) * w({column, k});
    return sum / std::sqrt(squares / kDepth + 0.5);
  };
  const Host expected = tabulate({1, kWidth}, [&](const Index& at) {
    return product(at[1]) / (1 + std::exp(-product(at[1]))) * product(kWidth + at[1]);
  });
  EXPECT_TRUE(matches(compiled(stream(), {x.array})[0], DType::float32, expected, {1e-4, 1e-5}));
  if (merges()) EXPECT_EQ(compiled.info({x.array}).launches, 1);
}

TEST_P(Merging, NormsAndGatesChangeNoBit) {
  struct Case {
    DType dtype;
    int bits;
    std::int64_t depth, width;
  };
  for (const auto& [dtype, bits, depth, width] :
       {Case{DType::bfloat16, 0, 584, 1210}, Case{DType::float32, 0, 4096, 74},
        Case{DType::float16, 0, 64, 18}, Case{DType::bfloat16, 4, 1056, 4096},
        Case{DType::float32, 3, 96, 50}, Case{DType::float16, 8, 8192, 22},
        Case{DType::float16, 4, 3072, 70}, Case{DType::bfloat16, 0, 7168, 34}}) {
    SCOPED_TRACE(::testing::Message() << depth << " by " << width << " in " << bits << " bits");
    const Projection project = projection(depth, width, dtype, bits);
    const Array gain = sample({depth}, dtype).array, bias = sample({depth}, dtype).array;
    const bool centres = dtype != DType::bfloat16;
    const auto steps = [&](const Stream& s, const Array& x) {
      const Array normed = centres ? layer_norm(s, x, gain, bias, 1e-3F) : rms_norm(s, x, gain, 0);
      const Array both = project(s, normed);
      return Arrays{gated(s, both), normed, both};
    };
    expect_launches(1, steps, sample({1, depth}, dtype).array);
  }
}

TEST_P(Merging, RotationsChangeNoBit) {
  constexpr DType kType = DType::bfloat16;
  constexpr std::int64_t kDepth = 512, kHeads = 7, kSize = 24;
  const Array position = array<std::int32_t>(stream(), {70'001});
  const Array divisors = sample({kSize / 2}, DType::float32, {.low = 1, .high = 900}).array;
  for (const int bits : {0, 4}) {
    const Projection project = projection(kDepth, kHeads * kSize, kType, bits);
    for (const bool traditional : {false, true}) {
      const auto steps = [&](const Stream& s, const Array& x) {
        const Array all = project(s, rms_norm(s, x, std::nullopt, 1e-5F));
        const Array heads = reshape(s, columns(s, all, kSize, 5 * kSize), {1, 4, 1, kSize});
        return Arrays{traditional ? rope(s, heads, 500.0, {.traditional = true, .offset = 9})
                                  : rope_with_frequencies(s, heads, divisors, {.offset = position}),
                      all};
      };
      expect_launches(1, steps, sample({1, kDepth}, kType).array);
    }
  }
}

TEST_P(Merging, TakesOtherArraysOfAnyStrideAndDtype) {
  constexpr std::int64_t kDepth = 64, kWidth = 37;
  const Array other = sample({1, kWidth}, DType::int16, {.layout = Layout::strided}).array;
  const Array term = sample({1, kWidth}, DType::float16).array;
  const Array weights = sample({kWidth, kDepth}, DType::float16).array;
  const auto steps = [&](const Stream& s, const Array& x) {
    const Array y = addmm(s, term, x, transpose(s, weights), 0.5F, -2);
    const Array sum = add(s, multiply_scalar(s, astype(s, y, DType::float32), 0.3), other);
    return Arrays{sum, less(s, sum, y)};
  };
  expect_launches(1, steps, sample({1, kDepth}, DType::float16).array);
}

TEST_P(Merging, AProductWaitsForWeightsThatTheSameCallWrites) {
  constexpr std::int64_t kDepth = 1024, kWidth = 256;
  constexpr DType kType = DType::bfloat16;
  const Array weights = zeros(stream(), {kWidth, kDepth}, kType);
  const Array ones = full(stream(), {1, kDepth}, 1, kType);
  const auto compiled = compile<1, 1>(stream(), [&](const Stream& s, const Array& step) {
    assign(s, weights, add(s, weights, step));
    return matmul(s, ones, transpose(s, weights));
  });
  const Array step = full(stream(), {}, 1, kType);
  for (int call = 1; call <= 8; ++call) {
    const Host expected = tabulate({1, kWidth}, [&](const Index&) { return call * kDepth; });
    EXPECT_TRUE(matches(compiled(stream(), {step})[0], kType, expected));
  }
}

TEST_P(Merging, LeavesStepsThatNeedOtherThreadgroups) {
  constexpr std::int64_t kSize = 512;
  constexpr DType kType = DType::float32;
  const Array x = sample({1, kSize}, kType).array;
  const Array weights = sample({kSize, kSize}, kType).array;
  const Projection project = projection(kSize, kSize, kType);
  const auto normed = [](const Stream& s, const Array& row) {
    return rms_norm(s, row, std::nullopt, 1e-5F);
  };
  const std::vector<Steps> cases = {
      [&](const Stream& s, const Array& row) {
        const Array y = project(s, row);
        return Arrays{subtract(s, columns(s, y, 0, kSize / 2), columns(s, y, 1, kSize / 2 + 1))};
      },
      [&](const Stream& s, const Array& row) {
        const Array y = project(s, row);
        return Arrays{add(s, y, columns(s, y, 0, 1))};
      },
      [&](const Stream& s, const Array& row) {
        const Array input = normed(s, row);
        return Arrays{add(s, project(s, input), input)};
      },
      [&](const Stream& s, const Array& row) {
        const Array input = normed(s, row);
        return Arrays{addmm(s, input, input, transpose(s, weights))};
      },
      [&](const Stream& s, const Array& row) {
        const Array heads = reshape(s, columns(s, project(s, row), 8, 72), {1, 1, 1, 64});
        return Arrays{rope(s, heads, 500.0, {.offset = 3})};
      },
      [&](const Stream& s, const Array& row) {
        const Array state = normed(s, row);
        assign(s, state, project(s, state));
        return Arrays{state};
      }};
  for (const Steps& steps : cases) {
    SCOPED_TRACE(&steps - cases.data());
    expect_launches(2, steps, x);
  }
}

}  // namespace
}  // namespace ingot::test
